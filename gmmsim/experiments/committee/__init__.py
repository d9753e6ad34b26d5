"""A committee machine learned from Gaussian-mixture inputs."""
