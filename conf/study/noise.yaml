# @package _global_
topic: The committee paper's figures
description: The error that gradient noise of size ξ leaves, in Fig. 1's setting
problem: {k: 2, mu1: -1, mu2: 0, n: [2500, 10000]}
method:
  init: near
  solver: gd
  noise: [0, 0.1, 0.3, 1, 3]
  iterations: 6000
  restarts: 2
success: {metric: relative_error, threshold: 0.25}
trials: 30
plots:
  - {kind: metric, x: noise, y: relative_error}
  - {kind: metric, x: noise, y: spread, log_y: false}
