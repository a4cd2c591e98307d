"""The estimators. They know a model only as a `Likelihood`, and are loaded only when a fit starts."""
