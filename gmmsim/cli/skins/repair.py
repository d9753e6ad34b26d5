"""Saying what a repair set aside."""

import gmmsim


def repair(out: str) -> None:
    moved = gmmsim.repair(out)
    for path in moved:
        print(f"set aside: {path}")
    print("Run the study again to recompute their trials." if moved else "No part is damaged.")
