"""How samples and weights are laid out for the kernels."""

from gmmsim.mixture import Array

BLOCK = 256
# Rows a power of two apart would compete for the same few cache sets.
GAP = 8
TILE_ROWS, TILE_COLUMNS = 3, 5
# The numbers in a cache line, and in the widest vector register.
LANES = 8

# So many samples share a logarithm.
FACTORS = 16

# z, z as one flat row, then c, p and q with a row for each neuron, and three rows of work. They
# have the samples' precision. The last is always double, and holds a block's products of FACTORS.
Scratch = tuple[Array, Array, Array, Array, Array, Array, Array]
