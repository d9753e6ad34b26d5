"""The loss of any network, in NumPy. The kernels in tuned/ are faster, for the one they serve."""
