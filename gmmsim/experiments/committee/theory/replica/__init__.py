"""The replica (leave-one-out) theory, for n and d large together. docs/theory.md has the maths."""
