"""How samples and weights are laid out for the kernels."""

from gmmsim.mixture import Array

BLOCK = 256
# Rows a power of two apart would compete for the same few cache sets.
GAP = 8
TILE_ROWS, TILE_COLUMNS = 3, 5

# Links differ in type, so that Numba compiles only the one that is used.
Link = bool | None
SIGMOID: Link = None
ERF: Link = True

# z, z as one flat row, then c, p and q with a row for each neuron, and three rows of work.
Scratch = tuple[Array, Array, Array, Array, Array, Array]
