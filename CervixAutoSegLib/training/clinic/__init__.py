"""Training on a clinic's own cohort: the plan, the cache, the patches and the run."""
