# @package _global_
topic: Recovering the teacher
description: Samples needed against the number of neurons and the teacher's conditioning
problem: {d: 8, k: [2, 3, 4], condition: [1, 3, 9], n: auto}
success: {metric: relative_error, threshold: 0.25}
search: {n_max: 1e6, precision: 0.25, max_trials: 600}
plots:
  - {kind: boundary, x: k, hue: condition, log_x: true, slope: 2}
