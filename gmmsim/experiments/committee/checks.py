"""Which of the committee's settings cannot go together, and which others leave without effect."""

import math
from collections.abc import Iterator

from gmmsim.errors import InputError
from gmmsim.experiments.committee import real_inputs
from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.experiments.committee.settings import SHORTHAND, Method, Problem
from gmmsim.experiments.committee.solvers.fast_forward.leaper import LARGEST_HESSIAN
from gmmsim.experiments.committee.solvers.table import SOLVERS
from gmmsim.experiments.committee.starts.table import STARTS, uses_moments

_MOST_WHITENED, _MOST_SHARES = 1000, 2000
_MOST_NAMED = 12


def check(problem: Problem, method: Method) -> None:
    if problem.data is None:
        _check_mixture(problem)
    else:
        _check_rows(problem, method)
    _check_sizes(problem, method)
    _check_model(problem, method)
    if uses_moments(method):
        if (k := method.width(problem)) > problem.d:
            key = "method.student_k" if method.student_k else "problem.k"
            raise InputError(
                f"method.init={method.init} needs {key} ≤ problem.d, got k={k} and "
                f"d={problem.d}: moments cannot separate more neurons than dimensions."
            )
        least = max(2, method.components) if method.scores == "em" else 2
        if problem.n < least:
            raise InputError(f"method.init={method.init} needs problem.n of at least {least}.")
    if method.noise and "noise" not in method.chosen_solver.settings():
        noisy = " or ".join(name for name, each in SOLVERS.items() if "noise" in each.settings())
        raise InputError(f"method.noise needs method.solver={noisy}.")


def _check_mixture(problem: Problem) -> None:
    for name in SHORTHAND:
        if problem.mixture is None and getattr(problem, name) is None:
            raise InputError(f"problem.{name} needs a value unless problem.mixture is given.")
    if (problem.mean_entries or 0) > problem.d:
        raise InputError(f"problem.mean_entries={problem.mean_entries}, but d={problem.d}.")
    own, count = len(problem.inputs().weights), len(problem.test_inputs().weights)
    if (problem.minority or 0) > count:
        raise InputError(f"problem.minority={problem.minority}, but the mixture has {count}.")
    if problem.labels == "cluster" and not 2 <= own == count:
        raise InputError(
            "problem.labels=cluster needs at least two components, and as many in any "
            f"problem.test_mixture. There are {own} in training and {count} in testing."
        )


def _check_rows(problem: Problem, method: Method) -> None:
    assert problem.data is not None
    if problem.n > (rows := len(problem.rows())):
        raise InputError(
            f"problem.n={problem.n}, but {problem.data.name} has only {rows:,} rows, and none is "
            "drawn twice."
        )
    need_a_mixture = {
        "problem.labels=cluster": problem.labels == "cluster",
        "problem.test_mixture": problem.test_mixture is not None,
        "problem.minority": problem.minority is not None,
        f"method.init={method.init}": uses_moments(method),
        "method.step=paper": method.step == "paper" and "step" in method.chosen_solver.reads,
    }
    for given in filter(need_a_mixture.get, need_a_mixture):
        raise InputError(f"{given} needs a mixture, and problem.data has only rows.")


def _check_model(problem: Problem, method: Method) -> None:
    network, width = method.model(problem).network, method.width(problem)
    if (fewest := min(width, problem.k)) < network.outputs:
        raise InputError(
            f"{network.classes} classes need at least {network.outputs} neurons, got {fewest}. "
            f"Raise {'problem.k' if fewest == problem.k else 'method.student_k'}."
        )
    if problem.labels == "cluster" and method.init == "near":
        raise InputError("method.init=near needs a teacher, and problem.labels=cluster has none.")
    if method.init == "near" and problem.depth > 1 and width != problem.k:
        raise InputError("method.init=near needs a deep student to be as wide as its teacher.")
    papers = "a teacher of two classes, with one layer of sigmoid, tanh or erf"
    if uses_moments(method) and not isinstance(problem.model, TunedModel):
        raise InputError(f"method.init={method.init} is derived for {papers}. Use auto.")
    if method.landscape != "none" and not isinstance(method.model(problem), TunedModel):
        raise InputError(f"method.landscape is for {papers}, no decay and fixed outputs.")
    has_spare_weights = network.is_convex and (width > network.outputs or problem.n < problem.d)
    is_singular = has_spare_weights and not method.weight_decay
    if method.solver == "newton" and (is_singular or not network.is_regular):
        raise InputError(
            "method.solver=newton needs an invertible Hessian. It has none for ReLU, depth, "
            "trained outputs, or more linear weights than the data can fix. Use lbfgs."
        )
    if (method.solver, method.step) == ("gd", "auto") and not network.is_committee:
        raise InputError(
            "with several layers to train, no fixed step is always stable. Give method.step a "
            "number, or use method.solver=sgd, whose auto step follows the curvature."
        )


def _check_sizes(problem: Problem, method: Method) -> None:
    k, d = problem.k, problem.d
    if problem.condition is not None and k > d:
        raise InputError(f"problem.condition needs problem.k ≤ problem.d, got k={k} and d={d}.")
    if problem.whiten and d > _MOST_WHITENED:
        raise InputError(f"problem.whiten takes problem.d up to {_MOST_WHITENED:,}, got {d:,}.")
    if method.landscape != "none" and k * d > LARGEST_HESSIAN:
        raise InputError(f"method.landscape takes K·d up to {LARGEST_HESSIAN:,}, got {k * d:,}.")
    if math.lcm(k, method.width(problem)) > _MOST_SHARES:
        raise InputError(
            f"method.student_k={method.student_k} cannot be matched with problem.k={k}: their "
            f"least common multiple may be up to {_MOST_SHARES:,}."
        )


def unused(problem: Problem, method: Method) -> Iterator[str]:
    optional = {name for solver in SOLVERS.values() for name in solver.settings()}
    optional |= {name for start in STARTS.values() for name in start.settings}
    read = method.chosen_solver.settings()
    if method.init != "near":
        read |= set(STARTS[method.init].settings)
        yield "init_radius"
    yield from optional - read - {"noise"}  # noise that a solver cannot take is refused instead
    if not method.heeds_precision(problem):
        yield "precision"
    if method.scores == "known":
        yield "components"
    yield from method.chosen_solver.unused()
    if problem.weight1 == 1:
        yield from ("mu2", "sigma2")
    if problem.whiten:
        yield "standardize"
    yield from _not_for_these_labels(problem)


def ignored(problem: Problem, method: Method) -> Iterator[str]:
    """Warnings of values that were given, and are not used as the user may think."""
    for name in _not_for_these_labels(problem):
        if getattr(problem, name) != getattr(Problem, name):
            yield f"problem.{name} has no effect with problem.labels={problem.labels}."
    if problem.data is not None:
        _, names, notes = real_inputs.table(problem.data)
        shown = names if len(names) <= _MOST_NAMED else [*names[: _MOST_NAMED - 1], "…", names[-1]]
        columns = f"the inputs are its {len(names)} numeric columns: {', '.join(shown)}."
        yield " ".join([f"{problem.data.name}:", columns, *notes])


def _not_for_these_labels(problem: Problem) -> tuple[str, ...]:
    return {
        "teacher": ("label_noise",),
        "regression": ("classes",),
        "cluster": ("label_noise", "classes", "teacher_norm", "condition"),
    }[problem.labels]
