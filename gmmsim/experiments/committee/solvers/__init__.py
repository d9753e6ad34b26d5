"""Minimising the empirical risk."""
