"""Whether today's code still gives a store's rows: see check.py."""
