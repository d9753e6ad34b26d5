# @package _global_
topic: The committee paper's figures
description: "Paper's Fig. 1: descent from a tensor start, from near the teacher, and from far"
problem: {k: 2, mu1: -1, mu2: 0, n: 1e5}
method:
  init: [tensor_paper, tensor, near]
  init_radius: [0.1, 1.5]
  solver: gd
  iterations: 12000
  trace: 80
success: {metric: relative_error, threshold: 0.25}
trials: 40
plots:
  - {kind: trace, x: trace_iterations, y: trace_error, hue: init, log_x: true}
  - {kind: metric, x: init, y: init_error}
