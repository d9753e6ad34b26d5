"""The network, its data, and its loss on them."""
