# @package _global_
topic: Recovering the teacher
description: Trials close in on the replica theory as d grows, where Fisher's bound is far too low
problem:
  k: 2
  teacher_norm: 3.162
  sigma1: 6
  d: [5, 10, 20, 40, 100]
  n: auto
success: {metric: relative_error, threshold: 0.25}
search: {precision: 0.1}
plots:
  - {kind: boundary, x: d}
