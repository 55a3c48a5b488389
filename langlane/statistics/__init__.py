"""The mathematics of trials: e-processes, error budgets and intervals. No I/O."""
