# @package _global_
topic: Starts and the landscape
description: "Lemma 1: samples needed for a positive definite Hessian at the teacher, against d"
problem: {d: [5, 10, 20, 40], teacher_norm: 3.873, n: auto}
method: {init: small, iterations: 0, landscape: curvature}
success: {metric: least_curvature, threshold: 0, direction: above}
search: {start: 8000, n_max: 1e6}
plots:
  - {kind: boundary, x: d, slope: 1, shape: d log²d}
