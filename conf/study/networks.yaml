# @package _global_
topic: Other networks and labels
description: Do the means ±μ and the spread σ matter to recovery with ReLU, or with three classes?
problem:
  activation: [sigmoid, relu]
  classes: [2, 3]
  mu1: [1, 3]
  mu2: -${problem.mu1}
  sigma1: [1, 5]
  sigma2: ${problem.sigma1}
  n: 6000
method: {fresh_samples: 0}
success: {metric: relative_error, threshold: 0.25}
trials: 20
plots:
  - {kind: metric, x: mu1, y: relative_error, hue: sigma1, log_y: true}
