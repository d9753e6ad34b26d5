"""Where a solver starts."""
