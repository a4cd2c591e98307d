"""The people's learning curves and ratings, beside those of the simulated model."""

from collections.abc import Iterator, Sequence

import numpy as np

from agentlab import Array, Arrays, Observation, People, Wiring, estimate, mean_defined

_POINTS, _MOST_CUES, _MOST_OPTIONS, _FEW_VALUES = 20, 8, 4, 4


def curves(wiring: Wiring, people: People, simulated: Sequence[People]) -> Arrays:
    """`curve.TITLE` has, as (7, point): the trial, then mean, low and high for the people and for the simulations.

    The people's interval is of their mean. That of the simulations is the range that the study's mean takes in them.
    """
    found: dict[str, list[Array]] = {}
    for study in (people, *simulated):
        for title, values, rows in _series(wiring, people, study):
            own = found.setdefault(title, [])
            own.append(_by_point(study, values, rows, own[0] if own else None))
    arrays = {}
    for title, (real, *others) in found.items():
        mean = np.array([estimate(column)[:3] for column in real[1:].T]).T
        mean = mean.clip(0, 1) if title.startswith("share of ") else mean
        means = np.array([mean_defined(other[1:]) for other in others])
        arrays[f"curve.{title}"] = np.vstack(
            [real[0], mean, mean_defined(means), np.fmin.reduce(means), np.fmax.reduce(means)]
        )
    return arrays


def _series(wiring: Wiring, people: People, study: People) -> Iterator[tuple[str, Array, Array]]:
    """A title, a value for each row, and which rows count. Choices are drawn for each cue, if the task has a few."""
    everything, seen = np.ones(len(study.person), bool), wiring.labels(Observation)
    cues = {label: np.unique(people.values[label][~people.missed]) for label in seen if label in people.values}
    cue = next((each.name for each in wiring.of(Observation) if 1 < len(cues.get(each.name, ())) <= _MOST_CUES), None)
    splits = {f", {cue} {level:g}": study.values[cue] == level for level in cues[cue]} if cue else {"": everything}
    for label, values in study.values.items():
        if label not in people.choices:
            yield from [(label, values, everything)] * (label not in seen)
            continue
        options = getattr(wiring.channels.get(label), "options", len(wiring.outputs))
        for option in [1] if options == 2 else range(min(options, _MOST_OPTIONS)):
            for words, rows in (splits if options == 2 else {"": everything}).items():
                yield f"share of {label} {option}{words}", np.where(np.isnan(values), np.nan, values == option), rows


def _by_point(study: People, values: Array, rows: Array, like: Array | None) -> Array:
    """The trial at each point, and then each person's mean there. Only the `rows` count as trials."""
    session, person, values = study.session[rows], study.person[rows], values[rows]
    trial = np.arange(len(session)) - np.searchsorted(session, session)
    if like is None:
        longest = int(np.quantile(np.bincount(session)[np.unique(session)], 0.75))
        width = -(-longest // _POINTS)
        centres = np.arange(0, longest, width) + (width + 1) / 2
    else:
        centres, width = like[0], int(2 * like[0, 0] - 1)
    kept = ~np.isnan(values) & (trial < width * len(centres))
    cells, shape = (person * len(centres) + trial // width)[kept], (len(study), len(centres))
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, values[kept], np.prod(shape)) / np.bincount(cells, minlength=np.prod(shape))
    return np.vstack([centres, means.reshape(shape)])


def examples(people: People, label: str, predicted: Array, explained: Array) -> Arrays:
    """`example.RATING.PERSON` has the ratings and their predictions, for the people at three quartiles of R²."""
    ranked = np.argsort(explained)[: np.isfinite(explained).sum()]
    chosen = ranked[np.unique((np.array([0.25, 0.5, 0.75]) * len(ranked)).astype(int))] if len(ranked) else []
    both = np.array([people.values[label], predicted])
    return {f"example.{label}.{person}": both[:, people.person == person] for person in chosen}


def strange_values(people: People, simulated: People, scored: Sequence[str]) -> list[str]:
    """Outcomes coded 0 and 1 where the task means −1 and 1 are within any bounds, and only a simulation shows it."""
    said = []
    for label, values in simulated.values.items():
        given, made = (
            np.unique(each[~np.isnan(each) & ~people.missed].round(6)) for each in (people.values[label], values)
        )
        if (
            label not in scored
            and 1 < len(made) <= _FEW_VALUES
            and len(given) <= _FEW_VALUES
            and not np.isin(given, made).all()
        ):
            ours, theirs = (", ".join(f"{value:g}" for value in each) for each in (made, given))
            said.append(
                f"The task gives {label} the values {ours}, and the column {people.headers[label]} has {theirs}. "
                "If they are coded differently, add data.codes."
            )
    return said
