# @package _global_
topic: The committee paper's figures
description: "Paper's Fig. 3a: agreement of 20 restarts, over the mean μ₁ and n"
problem:
  mu1: lin:0:7.5:6
  n: log:500:16000:6
method:
  init: near
  solver: gd
  restarts: 20
  iterations: [12000, 1e7]  # the paper's budget, and run to convergence
success: {metric: spread, threshold: 1e-4}
trials: 12
sizes:
  paper:
    problem: {mu1: "lin:0:7.5:16", n: "lin:1000:10000:10"}
    trials: 20
plots:
  - {kind: phase}
