# @package _global_
description: Samples that logistic regression needs to be within 1% of the best error
experiment: logistic.py
problem:
  d: [4, 8, 16, 32]
  n: auto
success: {metric: excess_error, threshold: 0.01}
search: {n_max: 1e6}
plots:
  - {kind: boundary, x: d, slope: 1}
