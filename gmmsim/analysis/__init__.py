"""From counts of successes to boundaries, searches and scaling laws. No I/O."""
