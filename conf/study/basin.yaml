# @package _global_
topic: Starts and the landscape
description: Recovery against the start's distance, beside the radius within which the risk is convex
problem: {n: [8000, 32000]}
method:
  init: near
  solver: gd
  init_radius: [0.1, 0.5, 1.5, 4, 10]
  iterations: 1e7
  landscape: radius
success: {metric: relative_error, threshold: 0.25}
trials: 20
plots:
  - {kind: phase, x: init_radius}
  - {kind: metric, x: init_radius, y: relative_error, hue: n}
  - {kind: metric, x: init_radius, y: convex_radius, hue: n, log_y: false}
