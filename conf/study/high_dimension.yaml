# @package _global_
defaults: [dimension, _self_]
topic: Recovering the teacher
description: "Samples needed from d = 5 to 1,000: does n* go as d, d log d or d log² d?"
problem:
  d: [5, 10, 30, 100, 300, 1000]
  k: 2  # three neurons need four times the samples, and 12 GB at d = 1,000
  teacher_norm: 3.162  # √10, the typical norm at d = 5
search: {n_max: 6e5}
