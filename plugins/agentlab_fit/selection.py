"""Random-effects selection among models (Stephan et al. 2009; Rigoux et al. 2014)."""

from typing import NamedTuple

import numpy as np

from agentlab import Array


class Selection(NamedTuple):
    """People may each follow another model.

    Attributes:
        counts: The parameters of the Dirichlet posterior over the models' frequencies.
        risk: The probability that all models are equally common, the omnibus risk.
        protected: For each model, the probability that it is the commonest, allowing for that risk.
    """

    counts: Array
    risk: float
    protected: Array


def select(evidence: Array) -> Selection:
    """From log-evidences as (person, model), by variational Bayes with a flat prior."""
    from scipy.special import digamma, entr, expit, gammaln, logsumexp, softmax

    models = evidence.shape[1]
    counts = np.ones(models)
    for _ in range(10_000):
        shares = softmax(evidence + digamma(counts), axis=1)
        counts, before = 1 + shares.sum(0), counts
        if np.abs(counts - before).max() < 1e-9:
            break
    differing = (
        (shares * evidence + entr(shares)).sum() + gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    )
    alike = (logsumexp(evidence, axis=1) - np.log(models)).sum()
    risk = float(expit(alike - differing))
    return Selection(counts, risk, (1 - risk) * _exceedance(counts) + risk / models)


def _exceedance(counts: Array) -> Array:
    """A Dirichlet's parts are gamma variables over their sum, so the largest variable gives the largest part."""
    from scipy.special import gammainc, gammaincinv

    own = gammaincinv(counts[:, None], (np.arange(4000) + 0.5) / 4000)
    others = [np.delete(counts, model)[:, None] for model in range(len(counts))]
    chances = np.array([gammainc(rest, at).prod(0).mean() for rest, at in zip(others, own, strict=True)])
    return chances / chances.sum()
