"""The committee experiment's settings and metrics."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from gmmsim.errors import InputError
from gmmsim.experiments.committee import real_inputs
from gmmsim.experiments.committee.model.activations import ACTIVATIONS
from gmmsim.experiments.committee.model.layers import Network
from gmmsim.experiments.committee.model.losses import CrossEntropy, SquaredLoss
from gmmsim.experiments.committee.model.model import Model
from gmmsim.experiments.committee.model.network import draw_teacher
from gmmsim.experiments.committee.model.tuned.model import TunedModel
from gmmsim.experiments.committee.solvers.custom import Custom
from gmmsim.experiments.committee.solvers.solver import Solver
from gmmsim.experiments.committee.solvers.table import SOLVERS, SolverParameters
from gmmsim.experiments.committee.theory.bounds import paper_step
from gmmsim.mixture import Array, Mixture, mixture_file
from gmmsim.spec.data_file import DataFile
from gmmsim.spec.settings import setting, settings_of, to_float

SHORTHAND = ("mu1", "mu2", "sigma1", "sigma2", "weight1")
# A run that runs away has no answer: these would only tell where it happened to be stopped.
_OF_THE_FIT: dict[str, Any] = {"fails_on": ("runaway",)}
_MEAN: dict[str, Any] = {"minimum": -1e9, "maximum": 1e9}
_STD: dict[str, Any] = {"above": 0, "minimum": 1e-9, "maximum": 1e9}


def _parse_step(value: Any) -> str:
    if value in ("auto", "paper"):
        return str(value)
    try:
        if to_float(value) > 0:
            return f"{to_float(value):.12g}"
    except InputError:
        pass
    raise InputError(f"must be auto, paper or a positive number, got {value}.")


@dataclass(frozen=True)
class Problem:
    n: int = setting(10_000, minimum=1, label="samples n", help="Training samples")
    d: int = setting(5, minimum=1, maximum=1e6, label="dimension d", help="Input dimension")
    k: int = setting(3, minimum=1, maximum=100, label="neurons K", help="Hidden neurons")
    mu1: float | None = setting(1, label="mean μ₁", help="First mean, times ones", **_MEAN)
    mu2: float | None = setting(-1, label="mean μ₂", help="Second mean, times ones", **_MEAN)
    sigma1: float | None = setting(1, label="spread σ₁", help="First standard deviation", **_STD)
    sigma2: float | None = setting(1, label="spread σ₂", help="Second standard deviation", **_STD)
    weight1: float | None = setting(0.5, above=0, maximum=1, label="weight λ₁", help="First weight")
    mixture: str | None = setting(
        None, parse=mixture_file.canonical_text, help="A YAML file; replaces d and the five above"
    )
    standardize: bool = setting(False, help="Scale each coordinate to mean 0 and variance 1")
    teacher_norm: float | None = setting(
        None, above=0, label="teacher norm ‖W*‖", help="Frobenius norm; null for N(0, 1) entries"
    )
    activation: str = setting(
        "sigmoid",
        choices=tuple(ACTIVATIONS),
        help="tanh and erf are rescaled to (0, 1); relu and linear are not",
    )
    condition: float | None = setting(
        None,
        minimum=1,
        maximum=1e6,
        label="teacher's condition κ",
        help="1 is orthogonal; null, Gaussian",
    )
    whiten: bool = setting(False, help="Map the inputs to mean 0 and covariance I")
    test_mixture: str | None = setting(
        None, parse=mixture_file.canonical_text, help="A YAML file, for scoring; null is the inputs"
    )
    minority: int | None = setting(
        None,
        minimum=1,
        help="The component, from 1, that minority_* describe; null is the lightest",
    )
    labels: Literal["teacher", "regression", "cluster"] = setting(
        "teacher", help="The teacher's class; its output plus noise; or the component's number"
    )
    label_noise: float = setting(
        0, minimum=0, maximum=1e9, label="label noise", help="Its standard deviation, in regression"
    )
    classes: int = setting(2, minimum=2, maximum=100, help="Of a teacher's labels")
    depth: int = setting(1, minimum=1, maximum=10, help="Hidden layers, of k neurons each")
    mean_entries: int | None = setting(
        None, minimum=1, help="Coordinates that mu1 and mu2 fill; the rest are 0. Null is all"
    )
    data: DataFile | None = setting(
        None, help="A table whose rows, drawn without replacement, replace the mixture and d"
    )

    @property
    def model(self) -> Model:
        """The teacher's."""
        activation = ACTIVATIONS[self.activation]
        if self.labels == "regression":
            return Model(Network(activation, None, self.depth), SquaredLoss(self.label_noise))
        is_cluster = self.labels == "cluster"
        classes = len(self.inputs().weights) if is_cluster else self.classes
        is_tuned = activation.is_bounded and (classes, self.depth) == (2, 1) and not is_cluster
        network = Network(activation, classes, self.depth)
        return (TunedModel if is_tuned else Model)(network, CrossEntropy(), is_cluster)

    def rows(self) -> Array:
        """Those of `data`, which takes the place of both the mixtures below."""
        assert self.data is not None
        return real_inputs.scaled_rows(self.data, self.standardize, self.whiten)

    def inputs(self) -> Mixture:
        return _mixtures(replace(self, n=1))[0]

    def test_inputs(self) -> Mixture:
        return _mixtures(replace(self, n=1))[1]

    @property
    def minority_index(self) -> int:
        return self.minority - 1 if self.minority else int(self.test_inputs().weights.argmin())

    def draw_teacher(self, rng: np.random.Generator) -> Array:
        first = draw_teacher(self.k, self.d, self.teacher_norm, rng, self.condition)
        return self.model.network.from_first_layer(first, rng)


@lru_cache(maxsize=16)
def _mixtures(problem: Problem) -> tuple[Mixture, Mixture]:
    """For training and for testing. Both are scaled by what the training inputs need."""
    assert problem.data is None
    if problem.mixture is not None:
        raw = mixture_file.from_text(problem.mixture)
    else:
        mu1, mu2, sigma1, sigma2, weight1 = (getattr(problem, name) for name in SHORTHAND)
        used = slice(1 if weight1 == 1 else 2)
        means = np.outer([mu1, mu2], np.ones(problem.d))
        means[:, problem.mean_entries or problem.d :] = 0
        raw = Mixture([weight1, 1 - weight1][used], means[used], [sigma1, sigma2][used])

    def scaled(mixture: Mixture) -> Mixture:
        if problem.whiten:
            values, vectors = np.linalg.eigh(raw.covariance)
            return mixture.transformed(vectors / np.sqrt(values) @ vectors.T, raw.mean)
        if problem.standardize:
            return mixture.rescaled(1 / raw.std, -raw.mean / raw.std)
        return mixture

    training = scaled(raw)
    if problem.test_mixture is None:
        return training, training
    test = mixture_file.from_text(problem.test_mixture)
    if test.d == 1:  # a single number stands for every coordinate
        test = Mixture(test.weights, test.means * np.ones(raw.d), test.stds)
    if test.d != raw.d:
        raise InputError(f"problem.test_mixture has {test.d} coordinates, and the inputs {raw.d}.")
    return training, scaled(test)


@dataclass(frozen=True)
class _Learner:
    """The settings that come before the solvers' own, among the columns and in the help."""

    init: Literal["auto", "random", "small", "tensor", "tensor_paper", "near"] = setting(
        "auto",
        before="near",
        label="start",
        help="The best of several random ones; one; from moments; or an oracle, near the teacher",
    )
    init_radius: float = setting(0.1, minimum=0, label="radius ε", help="Relative distance of near")
    scores: Literal["known", "em"] = setting("known", help="Where tensor starts get the mixture")
    components: int = setting(2, minimum=1, maximum=100, help="Components that scores=em fits")
    solver: str = setting(
        "lbfgs",
        choices=tuple(SOLVERS),
        before="gd",
        or_function=True,
        help=", ".join(each.title for each in SOLVERS.values()) + ", or your own FILE.py:NAME",
    )
    step: str = setting(
        "auto", parse=_parse_step, help="auto (for gd, 4K/λmax), paper (η₀), or a number"
    )
    iterations: int | None = setting(
        None,
        before=12_000,
        minimum=0,
        maximum=1e15,
        help="Steps; null runs to convergence, or 12,000 if each is taken. 0 scores the start",
    )
    restarts: int = setting(1, minimum=1, maximum=10_000, help="Starts on the same data")
    trace: int = setting(0, minimum=0, maximum=10_000, help="Iterations to record, log-spaced")


@dataclass(frozen=True)
class Method(SolverParameters, _Learner):
    theory: bool = setting(False, help="Store each teacher's predicted error and rate")
    fresh_samples: int = setting(
        4096,
        minimum=0,
        maximum=1e9,
        help="Fresh inputs for scoring; 0 stores no risk or label error",
    )
    student_k: int | None = setting(
        None, minimum=1, maximum=100, label="student's neurons", help="Null is the teacher's number"
    )
    landscape: Literal["none", "curvature", "radius"] = setting(
        "none", help="Store least_curvature, or convex_radius too"
    )
    give_up: Literal["saturated"] = setting(
        "saturated",
        before="teacher_norm",
        retired=("teacher_norm",),
        label="give-up rule",
        help="When newton and lbfgs abandon a run: once a neuron has turned into a step",
    )
    weight_decay: float = setting(
        0, minimum=0, maximum=1e9, label="weight decay r", help="r in mean loss + r‖W‖²/2"
    )
    train_output: bool = setting(False, help="Train the output weights too")
    precision: Literal["single", "double"] = setting(
        "single",
        before="double",
        help="Whether lbfgs may use float32, and stop once sampling error dwarfs its own. Only for "
        "the paper's model, with one restart",
    )

    def is_rough(self, problem: Problem) -> bool:
        return self.precision == "single" and self.heeds_precision(problem)

    def heeds_precision(self, problem: Problem) -> bool:
        """Restarts are compared with each other, to far beyond statistical accuracy."""
        solves_once = self.restarts == 1 and self.iterations != 0
        is_tuned = problem.labels == "teacher" and isinstance(self.model(problem), TunedModel)
        return solves_once and is_tuned and "precision" in self.chosen_solver.reads

    def model(self, problem: Problem) -> Model:
        """The student's."""
        model = problem.model
        if not (self.weight_decay or self.train_output):
            return model
        network = replace(model.network, train_output=self.train_output)
        return Model(network, model.loss, model.labels_are_components, self.weight_decay)

    def width(self, problem: Problem) -> int:
        return self.student_k or problem.k

    @property
    def chosen_solver(self) -> Solver:
        """The one that `solver` names, with its parameters."""
        if self.solver not in SOLVERS:
            return Custom(self.solver)
        kind = SOLVERS[self.solver]
        return kind(**{field.name: getattr(self, field.name) for field in kind.parameters()})

    @property
    def budget(self) -> int:
        return self.chosen_solver.default_budget() if self.iterations is None else self.iterations

    def step_size(self, mixture: Mixture | None) -> float | None:
        """None for `auto`, which depends on the sample, and for a solver that takes no step."""
        if self.step == "auto" or "step" not in self.chosen_solver.reads:
            return None
        return paper_step(mixture) if mixture and self.step == "paper" else float(self.step)


@dataclass(frozen=True, kw_only=True)
class Metrics:
    relative_error: float | None = setting(
        None, label="relative error", help="First restart against teacher", **_OF_THE_FIT
    )
    init_error: float | None = setting(
        None, label="error of the start", help="The same, at the start"
    )
    spread: float | None = setting(
        None, label="spread of restarts", help="d_W; null with one restart", **_OF_THE_FIT
    )
    excess_risk: float | None = setting(
        None,
        label="excess risk",
        help="Cross-entropy above the best possible; in regression, the mean of (f − f*)²",
        **_OF_THE_FIT,
    )
    gradient_norm: float = setting(help="At the first restart's end", incidental=True)
    iterations_run: int = setting(
        label="iterations run", help="The most that any restart took", incidental=True
    )
    step_size: float | None = setting(help="The step that gd used")
    outcome: str = setting(
        help="converged, distinct_minima, poor_minimum, out_of_budget, runaway or unstable",
        incidental=True,
    )
    teacher: list[list[float]] | None = setting(
        help="A row for each neuron: its d weights, then k in each later layer"
    )
    weights: list[list[float]] = setting(
        help="The first restart's, likewise, then any trained output weights"
    )
    rate: float | None = setting(label="rate 1 − v", help="Final contraction; needs a trace")
    trace_iterations: list[int] | None = setting(label="iteration", help="Where the trace is taken")
    trace_error: list[float] | None = setting(
        None, label="relative error", help="Against the teacher"
    )
    trace_distance: list[float] | None = setting(
        label="distance to last iterate", help="Relative distance to the last iterate"
    )
    predicted_error: float | None = setting(None, label="Fisher", help="√(tr H⁻¹/n)/‖W*‖")
    predicted_rate: float | None = setting(
        None, label="Fisher", help="1 − v from the Fisher matrix"
    )
    gamma: float | None = setting(None, label="Γ", help="The paper's Γ")
    rate_bound: float | None = setting(None, label="paper's bound", help="step × 4Γσmax²/K²")
    test_excess_risk: float | None = setting(
        None,
        label="excess risk",
        help="As excess_risk, from each component's own fresh inputs",
        **_OF_THE_FIT,
    )
    test_error: float | None = setting(
        None, help="The chance of mistaking a fresh label", **_OF_THE_FIT
    )
    minority_excess_risk: float | None = setting(
        None, label="minority's excess risk", help="Within problem.minority", **_OF_THE_FIT
    )
    minority_test_error: float | None = setting(
        None, label="minority's test error", help="Within problem.minority", **_OF_THE_FIT
    )
    component_excess_risks: list[float] | None = setting(None, help="Within each component")
    component_test_errors: list[float] | None = setting(None, help="Within each component")
    predicted_excess_risk: float | None = setting(None, label="Fisher", help="tr(H⁻¹H_test)/2n")
    predicted_minority_risk: float | None = setting(None, label="Fisher", help="tr(H⁻¹Hₗ)/2n")
    predicted_component_risks: list[float] | None = setting(None, help="The same, for each")
    first_order_error: float | None = setting(None, help="Of one step by H⁻¹ from the teacher")
    second_order_error: float | None = setting(None, help="Of two such steps")
    third_order_error: float | None = setting(None, help="Of three")
    least_curvature: float | None = setting(
        None, help="λmin of the sample's Hessian at the teacher"
    )
    convex_radius: float | None = setting(None, help="Relative distance at which that reaches 0")
    mixture_error: float | None = setting(
        None,
        label="error of the mixture",
        help="With scores=em, the fitted means' distance from true ones",
    )
    train_loss: float | None = setting(
        None,
        label="training loss",
        help="The first restart's mean loss on the sample, without decay",
    )
    teacher_loss: float | None = setting(
        None, label="teacher's loss", help="The teacher's mean loss on the sample"
    )
    solves: int | None = setting(None, help="How many starts were tried", incidental=True)
    train_error: float | None = setting(
        None, label="training error", help="The share of training labels mistaken"
    )
    trace_train_loss: list[float] | None = setting(
        None, label="training loss", help="train_loss along the trace"
    )
    trace_test_risk: list[float] | None = setting(
        None, label="excess risk", help="excess_risk along the trace"
    )


OF_THE_FIT = tuple(name for name, metric in settings_of(Metrics).items() if metric.fails_on)


def complete(given: dict[str, Any]) -> dict[str, Any]:
    """A file of either kind sets d, and leaves the shorthand without meaning."""
    shape = {name: given[name] for name in ("depth", "train_output") if name in given}
    activation = ACTIVATIONS[given.get("activation", Problem.activation)]
    if given.get("solver") == "gd" and not Network(activation, **shape).is_regular:
        given = given | {"fast_forward": False}  # leaps need Hessians
    no_shorthand = given | dict.fromkeys((*SHORTHAND, "mean_entries"))
    if given.get("data") is not None:
        return no_shorthand | {"mixture": None, "d": len(real_inputs.table(given["data"]).names)}
    if given.get("mixture") is not None:
        return no_shorthand | {"d": mixture_file.from_text(given["mixture"]).d}
    return given
