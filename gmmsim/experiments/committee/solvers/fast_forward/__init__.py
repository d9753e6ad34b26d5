"""Taking many steps of gradient descent at once, for `gd`."""
