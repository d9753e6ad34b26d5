"""The kinds of plot. Each is drawn by the file of its name in reports/figures/kinds.

They are listed here so that --help, and the check of a study, need no Matplotlib.
"""

from typing import Literal, NamedTuple


class Kind(NamedTuple):
    """`keys` are those that it takes, besides `kind` and `title`.

    A plot of the `rule` shows successes, and its x, y and hue name settings. In one of `metrics`,
    y, theory and shape name numeric metrics. In one of `traces`, x and y name lists.
    """

    keys: tuple[str, ...] = ()
    of: Literal["rule", "metrics", "traces"] = "rule"


PLOT_KINDS = {
    "boundary": Kind(("x", "hue", "shape", "slope", "log_x", "log_y")),
    "success": Kind(("hue", "log_x")),
    "learning": Kind(("hue", "log_y")),
    "phase": Kind(("x", "log_x", "log_y")),
    "outcomes": Kind(),
    "metric": Kind(
        ("x", "y", "hue", "theory", "shape", "slope", "log_x", "log_y", "pool_n"), of="metrics"
    ),
    "trace": Kind(("x", "y", "hue", "log_x", "log_y"), of="traces"),
    "map": Kind(("x", "y")),
    "doubt": Kind(("x", "y")),
    "slices": Kind(("x", "hue", "shape", "slope", "log_y")),
    "ratio": Kind(("x", "hue")),
}
