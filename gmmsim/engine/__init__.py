"""Runs the trials that are wanted and not yet stored. It knows nothing of the science."""
