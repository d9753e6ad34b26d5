# @package _global_
description: Your own Adam beside gradient descent, on the same data and with as many steps
problem:
  n: log:2000:32000:5
method:
  solver: [gd, "adam.py:adam"]
  init: small
  iterations: 3000
success: {metric: test_excess_risk, threshold: 0.001}
plots:
  - {kind: metric, x: n, y: test_excess_risk, hue: solver}
