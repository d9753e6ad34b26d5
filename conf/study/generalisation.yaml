# @package _global_
topic: Generalisation
description: Excess risk against n and d, beside dK/2n
problem: {d: [5, 10], teacher_norm: 3.873, n: "log:1000:64000:7"}
method: {theory: true}
success: {metric: test_excess_risk, threshold: 0.001}
trials: 40
plots:
  - {kind: metric, x: n, y: test_excess_risk, theory: predicted_excess_risk}
