# @package _global_
description: Does a mixture fitted to real rows predict the samples that they need?
problem:
  data: [digits.csv, null]
  mixture: mixture.yaml  # for the cells without data
  standardize: true
  activation: relu
  labels: [teacher, regression]
  label_noise: 1
  k: 2
  n: auto
success: {metric: relative_error, threshold: 0.25}
search: {start: 500, n_max: 1797, precision: 0.15}
plots:
  - {kind: success}
