"""Listing an experiment's settings and metrics."""

import gmmsim
from gmmsim.spec.labels import shown


def settings(experiment: str = "committee") -> None:
    found = gmmsim.settings(experiment)
    for key, field in found["settings"].items():
        default = shown(field["default"]) if "default" in field else "(required)"
        choices = f" [{', '.join(map(str, field['choices']))}]" if field["choices"] else ""
        print(f"{key:<23} {default:<11} {field['help']}{choices}".rstrip())
    print("\nmetrics")
    for name, field in found["metrics"].items():
        print(f"{name:<35} {field['help']}".rstrip())
