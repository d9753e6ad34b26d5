# @package _global_
topic: Starts and the landscape
description: "Where the start matters: every start, with and without one wide component"
problem: {sigma1: [1, 25], n: 5000}
method:
  init: [auto, near, tensor, tensor_paper, random, small]
success: {metric: relative_error, threshold: 0.25}
trials: 60
plots:
  - {kind: metric, x: init, y: relative_error, hue: sigma1}
