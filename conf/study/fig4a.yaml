# @package _global_
topic: The committee paper's figures
description: "Paper's Fig. 4a: the rate of descent against the mean μ₁, with the paper's step"
problem:
  mu1: [0, 0.5, 1, 1.5, 2]
method: {init: near, solver: gd, step: paper, iterations: 1e9, trace: 160, theory: true}
success: {metric: gradient_norm, threshold: 1e-9}
trials: 60
plots:
  - {kind: trace, x: trace_iterations, y: trace_distance}
  - {kind: metric, y: rate, theory: predicted_rate, shape: rate_bound}
