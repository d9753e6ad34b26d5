"""A value means what was typed, in a file or on the command line."""

from pathlib import Path

import pytest
from support import ROOT

from gmmsim.study.config.plan import plan_study

LABELS = ["no", "1.10", "007", "true", "True", "1e3", "1_000", "+5", "0x1F", "1:30", "2.5", "off"]


def axis(name, *overrides, config_dir=ROOT / "tests/fixtures/toy", study="toy"):
    return plan_study([f"study={study}", *overrides], {}, config_dir).sweep.axes[name]


def own_study(text):
    Path("mine/study").mkdir(parents=True)
    Path("mine/study/own.yaml").write_text(text)
    return {"config_dir": "mine", "study": "own"}


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("sort(range(1.3,0,-0.5))", [0.3, 0.8, 1.3]),
        ("sort(range(0.3,1.5,0.5),reverse=true)", [1.3, 0.8, 0.3]),
        ("sort(range(7,0,-3))", [1, 4, 7]),
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("range(3)", [0, 1, 2]),
        ("1.10,2e0,+3,04", [1.1, 2, 3, 4]),
    ],
)
def test_a_range_keeps_its_values_whatever_is_done_to_it(typed, values):
    assert axis("mu1", f"problem.mu1={typed}", study="mu") == values


def test_labels_keep_their_spelling():
    assert axis("marks", f"method.marks={','.join(LABELS)}") == LABELS
    assert axis("marks", f"method.marks=[{', '.join(LABELS)}]") == LABELS
    assert [axis("marks", f"method.marks={each}")[0] for each in LABELS] == LABELS
    rule = "success: {metric: score, threshold: 1}"
    toy = ROOT / "tests/fixtures/toy/toy.py"
    own = own_study(f"experiment: {toy}\nmethod: {{marks: [{', '.join(LABELS)}]}}\n{rule}")
    assert axis("marks", **own) == LABELS


def test_numbers_and_truths_in_a_file_are_still_read_in_any_spelling():
    mixture = "{weights: [0.50, .5], means: [-1.0, +1.00], stds: [1.0e+0, 2]}"
    own = own_study(
        f"defaults: [mu, _self_]\nproblem: {{whiten: [no, Yes], teacher_norm: 1.10, "
        f"test_mixture: {mixture}}}\nretry_errors: off"
    )
    assert axis("whiten", **own) == [False, True] and axis("teacher_norm", **own) == [1.1]
    plain = "{weights:[0.5,0.5],means:[-1,1],stds:[1,2]}"
    assert axis("test_mixture", **own) == axis(
        "test_mixture", f"problem.test_mixture={plain}", **own
    )
