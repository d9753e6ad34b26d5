"""The sigmoid committee machine: its loss, solvers, initialisers and theory."""
