# @package _global_
topic: Other networks and labels
description: SGD and Adam against the full minimiser, from one start on the same data
problem:
  activation: relu
  labels: regression
  label_noise: 0.5
  d: 10
  teacher_norm: 3.873
  n: [2000, 32000]
method:
  solver: [lbfgs, sgd, adam]
  init: small
  batch_size: 32
  iterations: [1000, 4000]  # at the largest n, 1,000 steps see each sample once
  trace: 15
success: {metric: test_excess_risk, threshold: 0.003}
trials: 16
plots:
  - {kind: metric, x: n, y: test_excess_risk, hue: solver}
  - {kind: trace, x: trace_iterations, y: trace_test_risk, hue: solver, log_x: true}
