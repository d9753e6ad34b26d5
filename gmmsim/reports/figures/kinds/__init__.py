"""One file for each kind of plot in spec/plot_kinds.py, with its `HEADING` and its `draw`."""
