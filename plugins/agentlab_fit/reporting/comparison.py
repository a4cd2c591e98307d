"""Compares models of the same data."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from agentlab import Array, Estimate, Table, UserError, estimate
from agentlab.report import Section
from agentlab_fit.reporting.fits import METHODS, Fitted
from agentlab_fit.selection import select


def comparisons(fits: Sequence[Fitted]) -> list[Section]:
    """A sweep may go over several sets of data, and then each has its own. Otherwise that is refused."""
    by_data = defaultdict(list)
    for fit in fits:
        by_data[fit.record["data"]].append(fit)
    if len(by_data) > 1 and not _are_one_sweep(fits):
        refuse_different_data(fits)
    sections = [_compare(own) for own in by_data.values() if len(own) > 1]
    return sections + [
        Section("Different data", ["These fits are not all of the same data, and only those that are, are compared."])
    ] * (len(by_data) > 1)


def _are_one_sweep(fits: Sequence[Fitted]) -> bool:
    homes = {fit.run.folder.resolve().parent for fit in fits}
    return len(homes) == 1 and (homes.pop() / ".hydra").is_dir()


def refuse_different_data(fits: Sequence[Fitted]) -> None:
    for other in (fit for fit in fits if fit.record["data"] != fits[0].record["data"]):
        first, second = (
            f"{fit.run.folder} scores {' and '.join(fit.record['scored'])} of {fit.record['read']['title']}"
            for fit in (fits[0], other)
        )
        raise UserError(
            f"These fits are of different data, so their likelihoods cannot be compared. {first}; {second}. Fit each "
            "model to the same people, rows and columns, or give each fit on its own."
        )


def evidence_by_person(columns: Sequence[dict[str, Array]], methods: Sequence[str]) -> tuple[Array, str]:
    """As (person, model), by the best measure that all the methods give alike, and what that is."""
    if all(method in ("em", "mcmc") for method in methods) or all(method == "map" for method in methods):
        return np.column_stack([own["evidence"] for own in columns]), "the evidence"
    return np.column_stack([-own["bic"] / 2 for own in columns]), "BIC"


def _total(differences: Array) -> Estimate:
    mean = estimate(differences)
    return Estimate(mean.n * mean.mean, mean.n * mean.low, mean.n * mean.high, mean.n)


def _compare(fits: Sequence[Fitted]) -> Section:
    for fit in (fit for fit in fits if not fit.names):  # A model with nothing to fit needs no penalty.
        height = fit.columns["log_likelihood"]
        fit.columns |= {"max_log_likelihood": height, "aic": -2 * height, "bic": -2 * height}
    kinds = (
        {"em" if fit.is_hierarchical else fit.method for fit in fits} if all(fit.names for fit in fits) else {"", "mle"}
    )
    evidence, measure = evidence_by_person([fit.columns for fit in fits], [*kinds])
    selection, best = select(evidence), int(evidence.sum(0).argmax())
    table: dict[str, Sequence[object]] = {
        "model": [fit.label for fit in fits],
        "parameters": [len(fit.names) for fit in fits],
    }
    table["method"] = (
        [METHODS[fit.method] if fit.names else None for fit in fits] if len({fit.method for fit in fits}) > 1 else []
    )
    for title, name in (("maximum log-likelihood", "max_log_likelihood"), ("AIC", "aic"), ("BIC", "bic")):
        table[title] = [_rounded(fit.columns[name].sum()) for fit in fits]
    for title, name in (
        (("log evidence", "evidence"), ("held out", "held_out"), ("LOOIC", "looic")) if len(kinds) == 1 else ()
    ):
        if all(name in fit.record["totals"] for fit in fits):
            table[title] = [_rounded(fit.record["totals"][name]) for fit in fits]
    gaps = [None if own == best else _total(evidence[:, own] - evidence[:, best]) for own in range(len(fits))]
    people = {
        "model": table["model"],
        "behind the best": gaps,
        "best for": np.bincount(evidence.argmax(1), minlength=len(fits)).tolist(),
        "frequency": (selection.counts / selection.counts.sum()).round(3).tolist(),
        "protected exceedance": selection.protected.round(3).tolist(),
    }
    by_person = (
        f"By {measure}. The gap is in log units, with a 95% interval over people. Protected exceedance is the "
        f"probability that a model is the commonest. The risk that all are equally common is {selection.risk:.3g}."
    )
    tables = [
        _table("Models, over all people", table, _about_totals(kinds, "LOOIC" in table)),
        _table("Models, person by person", people, by_person),
    ]
    return Section(
        "Comparison of models", [_verdict(fits, best, gaps, float(selection.protected[best]), measure), *tables]
    )


def _rounded(total: float | None) -> str | None:
    """Models differ by a few units in thousands, which the usual rounding would hide."""
    return None if total is None else f"{total:.1f}"


def _table(title: str, columns: dict[str, Sequence[object]], note: str) -> Table:
    filled = {name: values for name, values in columns.items() if len(values)}
    return Table(title, list(filled), list(zip(*filled.values(), strict=True)), note)


def _about_totals(kinds: set[str], has_looic: bool) -> str:
    note = "AIC and BIC are sums over each person's own maximum likelihood, and lower is better. Higher is better for"
    if len(kinds) > 1:
        return f"{note} the log-likelihood. Evidence and held-out prediction are compared only within one method."
    held_out = (
        "each person's trials given the other people's"
        if kinds == {"em"}
        else "the last fifth of each person's trials, fitted on the rest"
    )
    looic = " LOOIC leaves out whole people by importance sampling, and is only rough; lower is better." * has_looic
    return f"{note} the others. Held out is the log-probability of {held_out}.{looic}"


def _verdict(fits: Sequence[Fitted], best: int, gaps: Sequence[Estimate | None], protected: float, measure: str) -> str:
    close = [f"“{fit.label}”" for fit, gap in zip(fits, gaps, strict=True) if gap and not gap.high < 0]
    lead = f"By {measure}, “{fits[best].label}” explains these people best"
    lead += f", but not clearly better than {' or '.join(close)}." if close else ", and clearly so."
    return f"{lead} Its protected exceedance probability is {protected:.2f}."
