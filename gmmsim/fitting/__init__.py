"""Fitting a mixture to a user's data file."""
