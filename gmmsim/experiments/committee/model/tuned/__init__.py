"""The sigmoid-like committee with cross-entropy, in fused Numba kernels."""
