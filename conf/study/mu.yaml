# @package _global_
topic: Recovering the teacher
description: Samples needed to recover the teacher, against the first component's mean
problem:
  mu1: [0, 1, 2, 4, 7.5]
  n: auto
success: {metric: relative_error, threshold: 0.25}
search: {n_max: 1e6}
plots:
  - {kind: phase}
  - {kind: boundary, shape: paper_bound}
