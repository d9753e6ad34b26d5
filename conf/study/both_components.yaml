# @package _global_
topic: Recovering the teacher
description: Samples needed when both components move, to means ±μ and spread σ
problem:
  mu1: [1, 2, 3]
  mu2: -${problem.mu1}
  sigma1: [1, 5, 25]
  sigma2: ${problem.sigma1}
  n: auto
success: {metric: relative_error, threshold: 0.25}
search: {n_max: 2e6, precision: 0.3}
plots:
  - {kind: boundary, x: mu1}
