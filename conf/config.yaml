# The defaults under every study.
defaults:
  - _self_
  - backend: ray
  - study: default

study: null  # the name of the study's file
topic: Other  # the heading that `gmmsim studies` lists it under
description: ""
experiment: committee  # built in, or your own FILE.py or module
problem: {}  # the experiment's settings that make the data
method: {}  # and those that say how to learn from it
success:
  metric: null  # a trial succeeds when metric ≤ threshold
  threshold: null
  direction: below  # with `above`, when metric ≥ threshold
  equals: null  # in place of a threshold: the value that succeeds. A true-or-false metric needs neither
search:
  strategy: curves  # each curve alone, or one `surface` over all numeric axes
  level: 0.5  # the success rate that defines n*, for grids too
  precision: 0.15  # a search ends when its 95% interval is within ± this
  max_trials: 5000  # for each curve, or each node of a surface
  max_seconds: null  # no trial starts after this; the same command carries on
  start: null  # the first n; null is theory's n*, or 1000
  min: null  # the range of the setting that is `auto`
  max: null
  n_min: 1  # the range of n, where min and max are null
  n_max: null  # null is the n at which a trial takes 1 GB
per: null  # a setting, such as d: n and a search's range are given, and n is shown, per unit of it
trials: 20  # in each cell of a grid
seed: 0  # trials of several seeds in one store are pooled
size: default  # `paper` gives the paper's full grid, where the default is smaller
sizes: {}  # for each size, the keys that it changes
out: results/${study}  # the store
retry_errors: false  # drop the store's crashed rows first, so that they run again
accept_code: null  # the fingerprint of changed code that may add to the store all the same
plots: []  # figures for the report, such as {kind: boundary, x: d}
