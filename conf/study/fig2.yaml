# @package _global_
topic: The committee paper's figures
description: "Paper's Fig. 2: agreement of 20 restarts, over the dimension and n"
problem:
  d: [5, 10, 15, 20, 30]
  n: log:1000:64000:7
method:
  init: near
  solver: gd
  restarts: 20
  iterations: [12000, 1e7]  # the paper's budget, and run to convergence
success: {metric: spread, threshold: 1e-4}
trials: 6
sizes:
  paper:
    problem: {d: "lin:5:100:20", n: "lin:1e4:1.5e5:15"}
    trials: 20
  search:  # the paper's range of d, run to convergence, in minutes where its grid takes days
    problem: {d: [5, 10, 20, 50, 100], n: auto}
    method: {solver: lbfgs, iterations: 1000}
    search: {start: 5000, precision: 0.25}
plots:
  - {kind: phase, x: d}
  - {kind: boundary, x: d, slope: 1, log_x: true}
