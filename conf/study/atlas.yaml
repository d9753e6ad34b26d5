# @package _global_
topic: Recovering the teacher
description: "The samples needed over μ₁, σ₁ and d at once"
problem:
  mu1: [0, 1.5, 3, 5, 7.5]
  sigma1: [0.2, 0.4, 0.7, 1.3, 2.5, 5, 10]
  d: [4, 7, 11, 18, 30]
  teacher_norm: 3.873  # √15, the typical norm at d = 5
  n: auto
method:
  fresh_samples: 0  # only the weights are scored
success: {metric: relative_error, threshold: 0.25}
search: {strategy: surface, n_max: 1e6}
