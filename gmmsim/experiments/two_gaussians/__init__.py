"""Two Gaussians, learned by moments."""
