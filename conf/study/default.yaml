# @package _global_
topic: Recovering the teacher
description: "A first look: the samples needed to recover the teacher, on a small grid of μ₁ and n"
problem:
  mu1: [0, 2, 16]
  n: [3500, 5000, 7000, 10000, 14000, 20000, 28000]
success: {metric: relative_error, threshold: 0.25}
trials: 50
