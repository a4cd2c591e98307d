"""Simulates the fitted people and fits them again, to see whether the settings and the models can be told apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentlab import Array, Arrays, People, Run, Simulation, Table, UserError, activity
from agentlab.report import COLOURS, Chart, Section, group_runs, panels, wrap
from agentlab_fit.model import Model
from agentlab_fit.reporting.comparison import evidence_by_person, refuse_different_data
from agentlab_fit.reporting.fits import Fitted, fits_in

_MOST_DOTS = 1000
_POOR = 0.5  # a rank correlation below which people are not told apart
# A study's draws are keyed apart from those of the report's simulations.
_FIRST_STREAM = 1000


def recover(runs: Sequence[Run], repeats: int) -> list[Section]:
    fits = fits_in(group_runs(runs))
    refuse_different_data(fits)
    for fit in (fit for fit in fits if fit.run.changed_parts):
        raise UserError(
            f"{' and '.join(fit.run.changed_parts)} changed since {fit.run.folder} was fitted. Undo that, or fit again."
        )
    models = [Model(fit.run.lab, fit.run.champions) for fit in fits]
    found: dict[tuple[int, int], list[Arrays]] = {}
    with activity("Simulating and fitting", len(fits) ** 2 * repeats) as advance:
        for true, source in enumerate(models):
            simulate = Simulation(source.lab, source.people, source.agents)
            for repeat in range(repeats):
                study = simulate(source.held, _FIRST_STREAM + repeat)
                for tried, model in enumerate(models):
                    people = _as_read_by(model.people, study, fits[true], fits[tried])
                    found.setdefault((true, tried), []).append(_refit(model, people, true, repeat))
                    advance()
    sections = [_settings(fit, found[own, own], len(fits) > 1) for own, fit in enumerate(fits)]
    return [_confusion(fits, found, repeats), *sections] if len(fits) > 1 else sections


def _as_read_by(people: People, study: People, source: Fitted, fit: Fitted) -> People:
    """Another model may have other names for the same columns."""
    columns = {study.headers[label]: values for label, values in study.values.items()}
    for lacking in set(people.headers.values()) - columns.keys():
        raise UserError(f"{fit.run.folder} reads the column {lacking}, which {source.run.folder} does not simulate.")
    return replace(
        people, values={label: columns[header] for label, header in people.headers.items()}, trial=study.trial
    )


def _refit(fitted: Model, people: People, *key: int) -> Arrays:
    """By the fit's own method, with EM in place of MCMC."""
    model = Model(fitted.lab, fitted.agents, people)
    method = model.learner.model_copy(update={"method": "em"}) if model.learner.hierarchical else model.learner
    estimation = model.estimation(method, "recover", *key)
    for index in range(len(estimation.stages)):
        estimation.step(index)
    scored = (~np.isnan(people.values[label]) for label in model.traces.scored if label in people.values)
    count, found = np.maximum(people.total(sum(scored) * ~people.missed), 1), estimation.people
    return found | {"bic": len(model.likelihood.names) * np.log(count) - 2 * found["maximum.log_likelihood"]}


def _settings(fit: Fitted, studies: Sequence[Arrays], is_named: bool) -> Section:
    from scipy.stats import spearmanr

    found, low, high = (np.concatenate([study[name] for study in studies]) for name in ("estimate", "low", "high"))
    figure, axes = panels(len(fit.names), 2 if len(fit.names) == 4 else 3, (3.2, 3.0))
    rows, poor = [], []
    for place, (axis, name) in enumerate(zip(axes, fit.names, strict=True)):
        true, own = np.tile(fit.columns[name], len(studies)), found[:, place]
        rho = float(spearmanr(true, own).statistic) if np.ptp(true) and np.ptp(own) else np.nan
        covered = ((low[:, place] <= true) & (true <= high[:, place])).mean()
        rows.append([name, round(rho, 2), np.median(own - true), np.median(np.abs(own - true)), round(covered, 2)])
        poor += [name] * (rho < _POOR)
        axis.plot(
            true[:_MOST_DOTS], own[:_MOST_DOTS], "o", color=COLOURS[0], markersize=3, markeredgewidth=0, alpha=0.5
        )
        axis.axline((true[0], true[0]), slope=1, color="grey", linewidth=0.8)
        axis.set(xlabel="true", ylabel="recovered", title=wrap(name))
    note = (
        f"Over {len(found):,} simulated people, whose true settings are the real ones' estimates. ρ is the rank "
        "correlation, and covered is the share of 95% intervals that hold the true value."
    )
    table = Table(
        "Recovery of the settings" + f": {fit.label}" * is_named,
        ["setting", "ρ", "median error", "median size of error", "covered"],
        rows,
        note,
    )
    said = [f"This design hardly tells people apart in {' and '.join(poor)}, where ρ is below {_POOR}."] * bool(poor)
    title = f"Settings: {fit.label}" if is_named else "Settings"
    return Section(
        title, [table, *said, Chart("True against recovered settings", figure, "Each dot is one simulated person.")]
    )


def _confusion(fits: Sequence[Fitted], found: dict[tuple[int, int], list[Arrays]], repeats: int) -> Section:
    count, methods, labels = len(fits), [fit.method for fit in fits], [fit.label for fit in fits]
    studies, people = np.zeros((2, count, count))
    for true, repeat in np.ndindex(count, repeats):
        evidence, measure = evidence_by_person([found[true, tried][repeat] for tried in range(count)], methods)
        studies[true, evidence.sum(0).argmax()] += 1 / repeats
        people[true] += np.bincount(evidence.argmax(1), minlength=count) / len(evidence) / repeats
    note = f"A row is the model that made the data, and a column the one that won, by {measure}."

    def table(title: str, shares: Array) -> Table:
        return Table(
            title,
            ["true model", *labels],
            [[label, *row.round(2).tolist()] for label, row in zip(labels, shares, strict=True)],
            note,
        )

    figure, axes = panels(2, 2, (2.6 + 0.5 * count, 1.8 + 0.45 * count), sharey=True)
    for axis, title, shares in zip(axes, ("share of studies", "share of people"), (studies, people), strict=True):
        axis.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            axis.text(column, row, f"{share:.2f}", ha="center", va="center", color="white" if share > 0.6 else "black")
        axis.set_xticks(range(count), [wrap(label, 18) for label in labels], rotation=30, ha="right")
        axis.set_yticks(range(count), [wrap(label, 18) for label in labels])
        axis.set(title=title, xlabel="winning model")
    axes[0].set(ylabel="true model")
    tables = [
        table(f"Confusion matrix, over studies ({repeats} of each)", studies),
        table("Confusion matrix, over people", people),
    ]
    return Section("Models", [*tables, Chart("Which model wins", figure, note)])
