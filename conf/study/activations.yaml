# @package _global_
topic: Other networks and labels
description: Samples needed with tanh and erf, against the spread σ of both components
problem:
  activation: [tanh, erf]
  sigma1: [0.6, 1.5, 12]
  sigma2: ${problem.sigma1}
  n: auto
method: {fresh_samples: 0}
success: {metric: relative_error, threshold: 0.25}
search: {n_max: 2e6, precision: 0.3}
plots:
  - {kind: boundary, x: sigma1, hue: activation}
