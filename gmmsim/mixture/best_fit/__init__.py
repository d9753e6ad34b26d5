"""The mixture of greatest likelihood for a sample, and its intervals."""
