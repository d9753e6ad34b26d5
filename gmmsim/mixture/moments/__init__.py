"""Mixtures of two Gaussians, from their moments."""
