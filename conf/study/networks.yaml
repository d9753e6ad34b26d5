# @package _global_
topic: Other networks and labels
description: Do the means ±μ and the spread σ matter to recovery with ReLU, or with three classes?
problem:
  activation: [sigmoid, relu]
  classes: [2, 3]
  mu1: [1, 3]
  mu2: -${problem.mu1}
  sigma1: [1, 5]
  sigma2: ${problem.sigma1}
  n: auto
method: {fresh_samples: 0}
success: {metric: relative_error, threshold: 0.25}
search: {start: 3000, n_max: 5e5, precision: 0.35}
plots:
  - {kind: boundary, x: mu1, hue: sigma1}
