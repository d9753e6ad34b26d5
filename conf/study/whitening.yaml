# @package _global_
topic: Recovering the teacher
description: "The argument for batch normalisation: samples needed on raw and on whitened inputs"
problem:
  mu1: [0, 2]
  mu2: -${problem.mu1}
  sigma1: [1, 2]
  sigma2: ${problem.sigma1}
  whiten: [false, true]
  condition: 1  # orthogonal teachers differ less, so their curves are steep and quick to search
  n: auto
success: {metric: relative_error, threshold: 0.25}
search: {n_max: 2e6, precision: 0.3}
plots:
  - {kind: boundary, x: sigma1, hue: whiten}
