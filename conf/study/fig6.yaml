# @package _global_
topic: The committee paper's figures
description: "Paper's Fig. 6: the error of the fit against n, for a teacher of norm 1"
problem:
  sigma1: 3
  sigma2: 3
  teacher_norm: 1
  n: [2000, 4000, 8000, 16000, 30000, 60000]
method: {init: near, solver: gd, iterations: 1e7, theory: true}
success: {metric: relative_error, threshold: 0.25}
trials: 100
sizes:
  paper:
    problem: {n: "lin:2000:60000:30"}
plots:
  - {kind: metric, x: n, y: relative_error, theory: predicted_error, slope: -0.5, log_x: true}
