"""Two metrics, or two boundaries, against each other."""
