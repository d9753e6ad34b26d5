# @package _global_
topic: Other networks and labels
description: Samples a dimension at which no plane through 0 separates two clusters with means ±e₁
problem:
  labels: cluster
  activation: linear
  k: 1
  mean_entries: 1
  sigma1: [0.707106781187, 1, 2]
  sigma2: ${problem.sigma1}
  d: 200
  n: auto
per: d
method: {fresh_samples: 1}
success: {metric: train_error, threshold: 1e-9, direction: above}
search: {start: 4, n_max: 30, precision: 0.03}
plots:
  - {kind: boundary, x: sigma1}
