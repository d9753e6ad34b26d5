# @package _global_
topic: Other networks and labels
description: The risk of linear regression as n passes d, with and without weight decay
problem:
  labels: regression
  label_noise: 0.5
  activation: linear
  k: 1
  d: 100
  teacher_norm: 1
  mean_entries: 1
  n: [20, 35, 50, 70, 85, 95, 100, 105, 120, 150, 200, 300, 500]
method:
  weight_decay: [0, 0.01, 0.25]
success: {metric: test_excess_risk, threshold: 0.25}
trials: 60
plots:
  - {kind: metric, x: n, y: test_excess_risk, hue: weight_decay, log_x: true, log_y: true}
