# @package _global_
topic: Recovering the teacher
description: "The paper's Corollary 1: does n* grow without bound with one entry of one mean?"
problem:
  mean_entries: 1
  mu1: [0, 3, 30]
  mu2: 0
  weight1: [0.5, 1]
  n: auto
method: {fresh_samples: 0}
success: {metric: relative_error, threshold: 0.25}
search: {start: 8000, n_max: 2e5, precision: 0.3}
plots:
  - {kind: boundary, x: mu1, hue: weight1}
