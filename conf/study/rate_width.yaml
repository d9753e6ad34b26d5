# @package _global_
topic: The committee paper's figures
description: "Fig. 5 where the theorem applies, K ≤ d: the rate for Gaussian and orthogonal teachers"
problem: {d: 8, k: [2, 3, 4, 6], mu1: 0, mu2: 0, condition: [null, 1], n: 50000}
method: {init: near, solver: gd, step: 1, iterations: 1e9, trace: 160, theory: true}
success: {metric: gradient_norm, threshold: 1e-9}
trials: 10
plots:
  - {kind: metric, x: k, y: rate, hue: condition, theory: predicted_rate, slope: -2, log_x: true}
