"""The rules for a step of L-BFGS, whether it is compiled or not."""

# These two are shares of the weights' norm.
LONGEST_STEP = 0.3
MOVE_BEFORE_RENEWAL = 0.05
STEPS_BEFORE_RENEWAL = 4
MEMORY = 40
# A step is taken if it gains this share of what its slope promises, give or take rounding.
SUFFICIENT_GAIN, LOSS_ROUNDING = 1e-4, 1e-13
MOST_BACKTRACKS = 30
# Powell's damping keeps a secant's bend above this share of what was expected.
LEAST_BEND = 0.2
