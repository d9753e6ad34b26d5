"""The metrics that mean nothing for a combination of settings. They are null in its rows."""

from gmmsim.experiments.committee import real_inputs
from gmmsim.experiments.committee.model.matching import why_unmatched
from gmmsim.experiments.committee.settings import Method, Problem

_OF_WEIGHTS = ("relative_error", "init_error", "trace_error")
_OF_CLASSES = ("train_error", "test_error", "minority_test_error", "component_test_errors")
_OF_COMPONENTS = (
    "minority_excess_risk",
    "minority_test_error",
    "component_excess_risks",
    "component_test_errors",
)
_OF_FRESH_INPUTS = ("excess_risk", "test_excess_risk", "test_error", "trace_test_risk")
# Of a file's rows. A test on fewer would mostly tell which rows were left.
_LEAST_HELD_OUT = 0.1


def absent(problem: Problem, method: Method) -> dict[str, str]:
    """The reason for each."""
    found: dict[str, str] = {}
    if reason := _why_no_distance(problem, method):
        found |= dict.fromkeys(_OF_WEIGHTS, f"{reason}. Score test_excess_risk instead")
    if not method.model(problem).network.is_committee:
        found["spread"] = "with several layers to train, different weights can be one function"
    if problem.labels == "cluster":
        found["teacher_loss"] = "cluster labels have no teacher"
    if problem.labels == "regression":
        found |= dict.fromkeys(_OF_CLASSES, "regression has no classes. Score test_excess_risk")
    if method.fresh_samples == 0:
        of_predictions = (*_OF_FRESH_INPUTS, *_OF_COMPONENTS, *_OF_CLASSES)
        found |= dict.fromkeys(of_predictions, "method.fresh_samples is 0. Set it to 4096")
    if problem.data is not None:
        found |= dict.fromkeys(_OF_COMPONENTS, "a file's rows have no components")
        rows = len(problem.rows())
        if problem.n > (most := int((1 - _LEAST_HELD_OUT) * rows)):
            reason = (
                f"a test needs a tenth of the {rows:,} rows, so problem.n can be up to {most:,}"
            )
            found |= dict.fromkeys(_OF_FRESH_INPUTS, reason)
    return found


def _why_no_distance(problem: Problem, method: Method) -> str | None:
    if problem.labels == "cluster":
        return "cluster labels have no teacher"
    if problem.data is not None:
        rank = real_inputs.rank(problem.data, problem.standardize, problem.whiten)
        if rank < problem.d:
            return f"the rows span {rank} of {problem.d} dimensions, and hide the teacher's others"
    return why_unmatched(method.model(problem).network, method.width(problem), problem.k)
