"""The committee machine's gradient and whole trials, against the peers."""

import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.timing import Lines, best_seconds, keep_freed_memory, one_core, seconds
from gmmsim.experiments.committee import experiment as committee
from gmmsim.experiments.committee.model.network import spread
from gmmsim.experiments.committee.model.tuned.data import Data
from gmmsim.experiments.committee.model.tuned.risk import Risk
from gmmsim.experiments.committee.objective import norms
from gmmsim.experiments.committee.settings import Method, Metrics, Problem
from gmmsim.experiments.committee.solvers.gd import descend
from gmmsim.experiments.committee.starts.table import near
from gmmsim.mixture import Array
from gmmsim.spec.experiment import Streams

DESCENT = Method(init="near", solver="gd")
_paper = partial(Method, init="near", solver="gd", step="2", iterations=10_000, restarts=20)
PAPER, STOPPING = _paper(), _paper(stop_unstable=True)
AGREEMENT = 1e-4


def trial(problem: Problem, method: Method, number: int = 0) -> Metrics:
    streams = Streams(0, number, problem.n)
    return committee.measure(committee.draw(problem, streams), method, streams)


def drawn(problem: Problem, method: Method, number: int = 0) -> tuple[Array, Array, Array]:
    streams = Streams(0, number, problem.n)
    instance = committee.draw(problem, streams)
    assert instance.teacher is not None
    return (
        instance.data.inputs(),
        instance.data.y,
        near(instance.teacher, method, streams),
    )


def numpy_trial_seconds(problem: Problem, method: Method) -> float:
    """Scaled up from one iteration, since every iteration costs the same."""
    x, y, starts = drawn(problem, method)
    return best_seconds(partial(peers.plain_numpy(x, y), starts), 0.3) * method.budget


def gradient() -> Lines:
    keep_freed_memory()
    rivals = {"plain NumPy": peers.plain_numpy, "stacked NumPy": peers.stacked_numpy}
    rivals["JAX"] = peers.jax_vmap
    for d in (5, 20, 100):
        x, y, starts = drawn(Problem(d=d), Method(restarts=20))
        with one_core():
            ours = Risk(Data.of(x, y)).gradient
            functions = {"gmmsim": ours} | {name: make(x, y) for name, make in rivals.items()}
            for function in functions.values():
                np.testing.assert_allclose(function(starts), ours(starts), atol=1e-12)
            times = {
                name: best_seconds(partial(f, starts)) * 1e9 / len(y) / len(starts)
                for name, f in functions.items()
            }
        ratio = min(times[name] for name in rivals) / times["gmmsim"]
        listed = ", ".join(f"{name} {time:.1f}" for name, time in times.items())
        yield f"d={d}, 20 restarts", f"{listed} ns: **{ratio:.1f}×** the fastest peer"


def protocol() -> Lines:
    keep_freed_memory()
    trial(Problem(n=100), PAPER)
    ours = np.mean([seconds(partial(trial, Problem(), PAPER, number)) for number in range(20)])
    theirs = numpy_trial_seconds(Problem(), PAPER)
    yield (
        "The paper's protocol, mean of 20 teachers",
        f"{ours:.2f} s a trial; plain NumPy {theirs:.0f} s: **{theirs / ours:.0f}×**",
    )


def _fig3a() -> Iterator[tuple[Problem, int]]:
    """One trial in each of its 150 cells."""
    for n in range(1000, 10_001, 1000):
        for number, mu in enumerate(np.arange(1, 16) / 2):
            yield Problem(n=n, mu1=float(mu)), number


def grid() -> Lines:
    keep_freed_memory()
    method = STOPPING
    trial(Problem(n=100), method)
    ours = seconds(lambda: [trial(problem, method, number) for problem, number in _fig3a()])
    theirs = sum(15 * numpy_trial_seconds(Problem(n=n), PAPER) for n in range(1000, 10_001, 1000))
    yield (
        "Fig. 3a's 3,000 trials at step 2 with `stop_unstable`, from 150",
        f"{20 * ours / 60:.0f} core-minutes; plain NumPy {20 * theirs / 3600:.0f} "
        f"core-hours: **{theirs / ours:.0f}×**",
    )


def stopping() -> Lines:
    same = unstable = 0
    for problem, number in _fig3a():
        short = trial(problem, STOPPING, number)
        # Nothing else differs unless it was stopped.
        whole = trial(problem, PAPER, number) if short.outcome == "unstable" else short
        same += ((short.spread or 0) <= AGREEMENT) == ((whole.spread or 0) <= AGREEMENT)
        unstable += short.outcome == "unstable"
    yield f"Those 150, of which {unstable} are unstable", f"the same verdict in **{same}**"


def agreement() -> Lines:
    problems = [Problem(mu1=float(mu)) for mu in np.arange(1, 16) / 2]
    problems += [Problem(sigma1=float(sigma)) for sigma in np.logspace(-1.4, 1.4, 15)]
    same = passes = 0
    distances = []
    for number in range(200):
        problem = replace(problems[number % 30], n=(2000, 3000, 4000)[number // 30 % 3])
        x, y, starts = drawn(problem, Method(restarts=2), number)
        fast, plain = (
            descend(Risk(Data.of(x, y)), starts, step=2, iterations=10_000, fast_forward=on)
            for on in (True, False)
        )
        verdicts = [spread(each.weights) <= AGREEMENT for each in (fast, plain)]
        same, passes = same + (verdicts[0] == verdicts[1]), passes + verdicts[1]
        if not plain.unstable:
            distances.append((norms(fast.weights - plain.weights) / norms(plain.weights)).max())
    yield (
        "Fast-forward and plain descent, 200 trials of Fig. 3a and 3b",
        f"the same verdict in **{same}** ({passes} pass)",
    )
    beyond = sum(distance > 1e-3 for distance in distances)
    yield (
        f"Their final iterates, in the {len(distances)} stable trials",
        f"median {np.median(distances):.0e} apart, largest **{max(distances):.1e}**; {beyond} "
        "beyond 1e-3",
    )


def large() -> Lines:
    problem = Problem(d=300, n=240_000, teacher_norm=15**0.5)
    method = DESCENT
    trial(replace(problem, n=100), replace(method, iterations=100))
    instance = committee.draw(problem, streams := Streams(0, 0, problem.n))
    solving = seconds(partial(committee.measure, instance, method, streams))
    yield "`gd` to convergence at d=300, n=240,000, with its metrics", f"**{solving:.1f} s**"
    del instance

    problem = replace(problem, d=1000, n=500_000)
    peak = _peak_bytes(problem, Method(init="near")) / (8 * problem.n * problem.d)
    yield "The peak memory of `lbfgs` at d=1,000, n=500,000", f"**{peak:.2f}×** its data"
    for d, n in ((5, 10**6), (100, 10**5), (1000, 50_000)):
        ready, problem = np.ones((n, d)), Problem(d=d, n=n)
        theirs = best_seconds(partial(np.random.default_rng(0).standard_normal, out=ready))
        ours = best_seconds(partial(committee.draw, problem, streams))
        yield f"Drawing and labelling at d={d:,}", f"**{ours / theirs:.2f}×** NumPy's normals alone"


def growth() -> Lines:
    method, sizes = DESCENT, (Problem(n=100_000), Problem(n=1_000_000))
    trial(Problem(n=100), method)
    times = [
        sum(seconds(partial(trial, problem, method, number)) for number in range(5))
        for problem in sizes
    ]
    small, big = (_peak_bytes(problem, method) for problem in sizes)
    yield (
        "n from 1e5 to 1e6",
        f"**{times[1] / times[0]:.1f}×** the time, **{big / small:.1f}×** the memory",
    )
    short, long = (
        sum(
            seconds(partial(trial, Problem(), replace(method, iterations=budget), number))
            for number in range(20)
        )
        for budget in (10**4, 10**7)
    )
    yield "Iterations from 1e4 to 1e7", f"**{long / short:.1f}×** the time"


def _peak_bytes(problem: Problem, method: Method) -> int:
    """Numba's arrays are traced too."""
    tracemalloc.start()
    trial(problem, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
