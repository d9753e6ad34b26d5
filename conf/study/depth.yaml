# @package _global_
topic: Other networks and labels
description: Do the means ±μ and the spread σ matter to the risk with two layers of ReLU?
problem:
  activation: relu
  depth: [1, 2]
  mu1: [1, 3]
  mu2: -${problem.mu1}
  sigma1: [1, 5]
  sigma2: ${problem.sigma1}
  n: 2000
success: {metric: test_excess_risk, threshold: 0.01}
trials: 16
plots:
  - {kind: metric, x: mu1, y: test_excess_risk, hue: sigma1, log_y: true}
