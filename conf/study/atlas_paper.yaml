# @package _global_
defaults: [atlas, _self_]
description: "The atlas by the paper's Algorithm 1: a tensor start, then gradient descent. Far slower"
method:
  init: tensor
  solver: gd
  iterations: 1e7
  fresh_samples: 4096
