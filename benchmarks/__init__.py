"""Measurements behind docs/performance.md and docs/methods.md."""
