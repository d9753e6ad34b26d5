# @package _global_
topic: Recovering the teacher
description: Why boundaries lie above Fisher's bound, by the error's first three orders in 1/√n
problem: {n: "log:1000:32000:11"}
method: {theory: true}
success: {metric: relative_error, threshold: 0.25}
trials: 120
plots:
  - {kind: metric, x: n, y: relative_error, theory: third_order_error}
