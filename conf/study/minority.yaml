# @package _global_
topic: Generalisation
description: Does a larger share of the data help a group? Its excess risk against its share
problem:
  n: 40000
  weight1: [0.05, 0.15, 0.3, 0.6, 0.9]
  sigma1: [0.3, 1, 3]
  minority: 1
method: {theory: true}
success: {metric: minority_excess_risk, threshold: 2e-4}
trials: 60
plots:
  - {kind: metric, x: weight1, y: minority_excess_risk, hue: sigma1, theory: predicted_minority_risk}
