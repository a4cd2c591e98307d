# Optuna, set to raise the score. Needs the `optuna` extra. A sampler that takes a seed gets 0.
defaults:
  - optuna

direction: maximize
n_trials: 30
n_jobs: 1
