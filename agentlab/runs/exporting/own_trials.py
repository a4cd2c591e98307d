"""A fit's model on the people's own trials, as a tidy table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from agentlab.likelihood.likelihood import settings_of_people
from agentlab.likelihood.traces import Traces
from agentlab.model.channels import Motor, Sense
from agentlab.runs.exporting.stepping import staleness
from agentlab.runs.store.run import Run
from agentlab.support.errors import UserError
from agentlab.support.files import replacing
from agentlab.support.tables import for_spreadsheet

if TYPE_CHECKING:
    from pandas import DataFrame

_WIDEST = 16  # wider channels are recorded only if they are named


def own_trials(run: Run, channels: Sequence[str] | None = None, agents: int | None = None) -> "DataFrame":
    """A row for each of the people's rows, missed ones too, so that it lines up with their files."""
    import pandas as pd

    if run.finished is None:
        raise UserError(f"{run.folder} has not finished yet. Finish it with `agentlab resume`.")
    if problem := staleness(run):
        raise UserError(problem)
    lab, people = run.lab, run.lab.people
    assert people
    if not 1 <= (count := len(people) if agents is None else agents) <= len(people):
        raise UserError(f"Cannot record {agents} people: this fit has {len(people)}. Ask for 1 to {len(people)}.")
    known = lab.recordable
    usual = [
        name
        for name, each in known.items()
        if each.rows <= _WIDEST and not (each.hidden or isinstance(each, Sense | Motor))
    ]
    labels = [
        label for name in channels or [*usual, "reward"] for label in (known[name].labels if name in known else [name])
    ]
    traces, settings = Traces(lab, people, run.champions), settings_of_people(lab, people, run.champions)
    columns, tallies = traces.channels(settings, labels, count), traces.tallies(settings, count)
    rows = np.arange(np.searchsorted(people.person, count))
    person, session = people.person[rows], people.session[rows]
    keys = {"subject": np.array(people.names)[person], "agent": person}
    keys |= {"session": session - session[np.searchsorted(person, person)]} if lab.settings.data.session else {}
    keys |= {"trial": rows - people.first_rows[session], "missed": people.missed[rows].astype(int)}
    keys |= {name: factor.texts()[rows] for name, factor in people.conditions.items() if name not in (*keys, *columns)}
    columns = {f"channel.{label}" if label in keys else label: values for label, values in columns.items()}
    columns |= {
        f"{'chance' if label in people.choices else 'predicted'}.{label}": tallies[f"expected.{label}"]
        for label in traces.scored
    }
    scores = np.nansum([tallies[f"score.{label}"] for label in traces.scored], axis=0)
    return pd.DataFrame(keys | columns | {"log_likelihood": np.where(people.missed[rows], np.nan, scores)})


def write_own_trials(run: Run, channels: Sequence[str] | None, agents: int | None) -> Path:
    """Write trials.csv in the run's folder."""
    table, path = own_trials(run, channels, agents), run.folder / "trials.csv"
    for name in table.select_dtypes(exclude="number"):  # so that a spreadsheet does not take a name for a formula
        table[name] = table[name].map({text: for_spreadsheet(text) for text in table[name].unique()})
    with replacing(path) as file:
        table.to_csv(file, index=False, lineterminator="\n")
    return path
