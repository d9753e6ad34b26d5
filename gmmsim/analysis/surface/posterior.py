"""Fitting a surface: each of the link's fields is a smooth function of the settings.

The posterior is Laplace's approximation about the likeliest weights, widened for the uncertainty
in the surface's roughness and the curves' shape, and for trials that share their random streams.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.special import expit, log_expit, logit, stdtrit

from gmmsim.analysis.rates import Z_95, Array
from gmmsim.analysis.surface.basis import Basis, Breaks
from gmmsim.analysis.surface.link import FIELDS, success_rate
from gmmsim.analysis.surface.prior import Prior
from gmmsim.analysis.surface.trials import Trials

_MOST_STEPS = 80
# Of a step's squared length in standard errors.
_TOLERANCE = 0.01
# A true curve's logit may stray from the link by this times its squared distance from the level.
_TAIL_STRAY = 0.1
# In logits from the level, the edges of the bands that stray independently.
_BANDS = (-2.5, -1.2, 0, 1.2, 2.5)


@dataclass(frozen=True)
class Posterior:
    basis: Basis
    blocks: list[slice]
    level: float
    weights: Array
    covariance: Array

    def field(self, name: str, nodes: Array) -> tuple[Array, Array]:
        """A field's mean and standard deviation at nodes of shape (nodes, axes)."""
        block = self.blocks[FIELDS.index(name)]
        terms = self.basis.at(nodes)[:, : block.stop - block.start]
        variance = np.sum(terms @ self.covariance[block, block] * terms, axis=1)
        return terms @ self.weights[block], np.sqrt(variance)

    def heights(self, nodes: Array) -> Array:
        """The mean of log n*, which is far cheaper than its standard deviation."""
        return self.basis.at(nodes) @ self.weights[self.blocks[0]]

    def covariance_of(self, sums_of_terms: Array) -> Array:
        """Between linear functions of log n*, each given as a row of weights on the basis."""
        return sums_of_terms @ self.covariance[self.blocks[0], self.blocks[0]] @ sums_of_terms.T

    def rates(self, nodes: Array, n: Array) -> tuple[Array, Array]:
        """The success rate at each node with its own n, and the derivatives by the fields."""
        fields = _fields(self.basis.at(nodes), self.blocks, self.weights)
        return success_rate(fields, np.log(n), self.level)


@dataclass(frozen=True)
class Fit:
    """`independent` is the weights' covariance at a known roughness, had no streams been shared.

    `deviations` are the prior's, at that roughness.
    """

    posterior: Posterior
    likelihood: "Likelihood"
    independent: Array
    deviations: Array
    effective_clusters: float = np.inf


class Likelihood:
    """The binomial likelihood of the weights. Sums over cells are taken node by node."""

    def __init__(self, trials: Trials, basis: Basis, blocks: list[slice], level: float) -> None:
        self.trials, self._blocks, self._level = trials, blocks, level
        self.terms, self._log_n = basis.at(trials.nodes), np.log(trials.n)

    def rates(self, weights: Array) -> tuple[Array, Array]:
        fields = _fields(self.terms, self._blocks, weights)[:, self.trials.node]
        rates, derivatives = success_rate(fields, self._log_n, self._level)
        return rates.clip(1e-12, 1 - 1e-12), derivatives

    def log(self, weights: Array) -> float:
        rates, successes = self.rates(weights)[0], self.trials.successes
        failures = self.trials.trials - successes
        return float(successes @ np.log(rates) + failures @ np.log1p(-rates))

    def sums(self, multipliers: sparse.sparray, derivatives: Array) -> Array:
        """For each row of multipliers, their sum over cells times the rate's gradient."""
        cells = np.arange(len(self.trials.node))
        shape = (len(cells), len(self.terms))
        return np.hstack(
            [
                multipliers @ sparse.csr_array((each, (cells, self.trials.node)), shape) @ terms
                for each, terms in zip(derivatives, self._terms_by_field(), strict=True)
            ]
        )

    def gradient(self, multipliers: Array, derivatives: Array) -> Array:
        """`sums` for one dense row."""
        pairs = zip(derivatives, self._terms_by_field(), strict=True)
        return np.concatenate([self.trials.by_node(multipliers * d) @ terms for d, terms in pairs])

    def products(self, multipliers: Array, derivatives: Array) -> Array:
        """The sum over cells of a multiplier times the outer product of the rate's gradient."""
        blocks, terms = self._blocks, self._terms_by_field()
        total = np.empty((blocks[-1].stop, blocks[-1].stop))
        for i, j in itertools.combinations_with_replacement(range(len(blocks)), 2):
            summed = self.trials.by_node(multipliers * derivatives[i] * derivatives[j])
            total[blocks[i], blocks[j]] = terms[i].T @ (summed[:, None] * terms[j])
            total[blocks[j], blocks[i]] = total[blocks[i], blocks[j]].T
        return total

    def cluster_scores(self, rates: Array, derivatives: Array) -> Array:
        """Each cluster's share of the log likelihood's gradient."""
        assert self.trials.clusters is not None
        surprises = self.trials.clusters.successes - self.trials.clusters.trials * rates
        return self.sums(sparse.csr_array(surprises), derivatives / (rates * (1 - rates)))

    def _terms_by_field(self) -> list[Array]:
        return [self.terms[:, : block.stop - block.start] for block in self._blocks]


def fit_posterior(trials: Trials, level: float, breaks: Breaks) -> Fit | None:
    """None unless there are both successes and failures, and more than one n."""
    if not 0 < trials.successes.sum() < trials.trials.sum() or np.ptp(trials.n) == 0:
        return None
    basis = Basis.over(trials.nodes, breaks)
    prior = Prior.over(basis)
    likelihood = Likelihood(trials, basis, prior.blocks, level)
    weights = _starting_weights(likelihood, prior, level)
    fit = _climb(likelihood, basis, prior, weights, level)
    if (credit := _credit(fit)).min() < 0.7:
        likelihood = Likelihood(trials.discounted(credit), basis, prior.blocks, level)
        fit = _climb(likelihood, basis, prior, fit.posterior.weights, level)
    fit = _allowing_for_shape(fit)
    return fit if trials.clusters is None else _allowing_for_clusters(fit)


def _credit(fit: Fit) -> Array:
    """The share of each cell's trials that counts, given how far its logit may stray from the link.

    Otherwise enough trials in the tails would decide where the middle of the curve lies.
    """
    rates = fit.likelihood.rates(fit.posterior.weights)[0].clip(1e-3, 1 - 1e-3)
    stray = _TAIL_STRAY * (logit(rates) - logit(fit.posterior.level)) ** 2
    return 1 / (1 + fit.likelihood.trials.trials * rates * (1 - rates) * stray**2)


def _allowing_for_shape(fit: Fit) -> Fit:
    """Widen the covariance by how far the weights would move if a band of rates strayed as one.

    Every node's curve may stray from the link in the same way, which no number of nodes averages.
    """
    likelihood, posterior = fit.likelihood, fit.posterior
    rates, derivatives = likelihood.rates(posterior.weights)
    distances = (logit(rates) - logit(posterior.level)).clip(_BANDS[0] - 1, _BANDS[-1] + 1)
    bands, pulls = (
        np.digitize(distances, _BANDS),
        likelihood.trials.trials * _TAIL_STRAY * distances**2,
    )
    gradients = [
        likelihood.gradient(pulls * (bands == each), derivatives) for each in np.unique(bands)
    ]
    moves = np.array(gradients) @ fit.independent
    return replace(
        fit, posterior=replace(posterior, covariance=posterior.covariance + moves.T @ moves)
    )


def _climb(likelihood: Likelihood, basis: Basis, prior: Prior, weights: Array, level: float) -> Fit:
    """Fisher scoring, on the weights and the roughness in turn."""
    trials, roughness = likelihood.trials, np.zeros(prior.loadings.shape[1])
    for _ in range(_MOST_STEPS):
        deviations = prior.deviations(roughness)
        scales, standard = np.outer(deviations, deviations), (weights - prior.mean) / deviations
        rates, derivatives = likelihood.rates(weights)
        variances = rates * (1 - rates)
        surprises = (trials.successes - trials.trials * rates) / variances
        gradient = deviations * likelihood.gradient(surprises, derivatives) - standard
        information = scales * likelihood.products(trials.trials / variances, derivatives)
        covariance = _inverse(information + np.eye(len(weights)))
        step = covariance @ gradient
        promised = float(gradient @ step)
        share = _useful_share(likelihood, weights, deviations, standard, step, promised)
        weights = weights + share * deviations * step
        revision, widening = prior.revision(roughness, standard + share * step, covariance)
        if share * gradient @ step + revision @ revision < _TOLERANCE:
            break
        roughness += revision / max(1, 2 * np.abs(revision).max())
    posterior = Posterior(basis, prior.blocks, level, weights, scales * (covariance + widening))
    return Fit(posterior, likelihood, scales * covariance, deviations)


def _useful_share(
    likelihood: Likelihood,
    weights: Array,
    deviations: Array,
    standard: Array,
    step: Array,
    promised: float,
) -> float:
    """Halve the step until the log posterior gains a fair part of what its slope promises."""
    before = likelihood.log(weights) - standard @ standard / 2
    for share in 0.5 ** np.arange(20):
        moved = standard + share * step
        after = likelihood.log(weights + share * deviations * step) - moved @ moved / 2
        if after - before > 0.2 * share * promised - 1e-6:
            return float(share)
    return 0.0


def _starting_weights(likelihood: Likelihood, prior: Prior, level: float) -> Array:
    """From plain logistic regression on log n and the basis, which has a single maximum."""
    trials, height = likelihood.trials, prior.blocks[0]
    middle = np.average(np.log(trials.n), weights=trials.trials)
    log_n, terms = np.log(trials.n) - middle, likelihood.terms
    penalty = np.append((4 * prior.sizes[height]) ** -2, 0.1)

    def logits(weights: Array) -> Array:
        return weights[-1] * log_n + (terms @ weights[:-1])[trials.node]

    def loss(weights: Array) -> float:
        z = logits(weights)
        fit = trials.trials @ log_expit(z) - (trials.trials - trials.successes) @ z
        return penalty @ weights**2 / 2 - fit

    weights = np.zeros(len(penalty))
    for _ in range(_MOST_STEPS):
        rates = expit(logits(weights))
        surprises = trials.successes - trials.trials * rates
        variances = trials.trials * rates * (1 - rates)
        gradient = np.append(trials.by_node(surprises) @ terms, surprises @ log_n)
        gradient -= penalty * weights
        across = trials.by_node(variances * log_n) @ terms
        within = terms.T @ (trials.by_node(variances)[:, None] * terms)
        information = np.block([[within, across[:, None]], [across, variances @ log_n**2]])
        step = cho_solve(cho_factor(information + np.diag(penalty)), gradient)
        if gradient @ step < 1:
            break
        while loss(weights + step) > loss(weights):
            step /= 2
        weights += step
    slope, start = max(weights[-1], 0.1), prior.mean.copy()
    start[height] = -weights[:-1] / slope
    start[0] += middle + logit(level) / slope
    start[prior.blocks[1].start] = np.log(slope)
    # From a floor or ceiling near nothing, the likelihood is too flat to lead to a real one.
    start[[block.start for block in prior.blocks[-2:]]] = -1.5
    return start


def _allowing_for_clusters(fit: Fit) -> Fit:
    """Widen the covariance wherever the clusters' scores vary more than independent trials'.

    It is never narrowed: with few clusters, a small variance may be luck.
    """
    likelihood, posterior, trials = fit.likelihood, fit.posterior, fit.likelihood.trials
    rates, derivatives = likelihood.rates(posterior.weights)
    values, vectors = np.linalg.eigh(fit.independent)
    root = vectors * np.sqrt(values.clip(min=0))
    scores = likelihood.cluster_scores(rates, derivatives) @ root
    squares = trials.successes * (1 - rates) ** 2 + (trials.trials - trials.successes) * rates**2
    apart = root.T @ likelihood.products(squares / (rates * (1 - rates)) ** 2, derivatives) @ root
    sizes = np.sum(scores**2, axis=1)
    count = float(sizes.sum() ** 2 / (sizes @ sizes))
    # Few clusters understate their own variance, and leave it uncertain, as in Student's t.
    freedom = max(count - 2, 1)
    small_sample = (stdtrit(freedom, 0.975) / Z_95) ** 2 * (1 + 2 / freedom)
    values, vectors = np.linalg.eigh(small_sample * (scores.T @ scores - apart))
    excess = root @ vectors * np.sqrt(values.clip(min=0))
    posterior = replace(posterior, covariance=posterior.covariance + excess @ excess.T)
    return replace(fit, posterior=posterior, effective_clusters=count)


def _fields(terms: Array, blocks: list[slice], weights: Array) -> Array:
    return np.array([terms[:, : block.stop - block.start] @ weights[block] for block in blocks])


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, in a third of the time that a general one takes."""
    lower = np.tril(lapack.dpotri(cho_factor(matrix, lower=True)[0], lower=True)[0])
    return lower + np.tril(lower, -1).T
