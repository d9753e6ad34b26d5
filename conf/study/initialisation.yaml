# @package _global_
topic: Starts and the landscape
description: Every start on the same data, before and after descent
problem:
  n: [2000, 4000, 8000, 16000, 64000, 256000]
method:
  init: [tensor_paper, tensor, random, near]
  solver: gd
  iterations: 1e7
success: {metric: relative_error, threshold: 0.25}
trials: 40
plots:
  - {kind: metric, x: n, y: init_error}
  - {kind: metric, x: n, y: relative_error}
