# @package _global_
topic: Recovering the teacher
description: "All of Algorithm 1: a tensor start from the data, then gradient descent, against μ₁"
problem:
  mu1: [0, 1, 2, 4]
  n: log:1500:48000:6
method:
  init: tensor
  solver: gd
  iterations: 1e7
success: {metric: relative_error, threshold: 0.25}
trials: 24
