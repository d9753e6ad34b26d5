# @package _global_
topic: Recovering the teacher
description: "All of Algorithm 1: a tensor start from the data, then gradient descent, against μ₁"
problem:
  mu1: [0, 2, 7.5]
  n: log:3000:24000:4
method:
  init: tensor
  solver: gd
  iterations: 1e7
success: {metric: relative_error, threshold: 0.25}
trials: 32
