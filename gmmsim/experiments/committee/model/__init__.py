"""The network and its loss: what a `Model` is, and those that there are."""
