"""Signs that a learner did not find what there was to find, so that a null result may be the learner's fault."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from agentlab.report.curves import metric_curves
from agentlab.runs.comparing.conditions import INTERVENTIONS, only, searches
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted, some
from agentlab.runs.comparing.samples import searched
from agentlab.support.arrays import Array
from agentlab.support.digits import rounded
from agentlab.support.intervals import defined, estimate, mean_defined

_MOST_NAMED = 3
_FEWEST_TO_SPLIT, _FALSE_SPLITS, _LEAST_GAP = 5, 0.02, 0.05
_BLOCKS, _LEAST_LATE_SHARE, _STANDARD_ERRORS = 25, 0.05, 3


def doubts(groups: Sequence[Group]) -> list[str]:
    """A paragraph for seeds that fall into two groups, and one for training that had not levelled off."""
    splits = [text for group in groups if _was_trained(group) and (text := _split(group))]
    rising = [
        f"“{group.label}”" if group.keys else ""
        for group in groups
        if searched(group.runs[0]) and (curves := metric_curves(group, "mean")) is not None
        if is_still_rising(mean_defined(curves))
    ]
    paragraphs = []
    if splits:
        more = f" So do those of {counted(len(splits) - _MOST_NAMED, 'more condition')}." * (len(splits) > _MOST_NAMED)
        paragraphs.append(
            f"{' '.join(splits[:_MOST_NAMED])}{more} A mean describes neither group, and the lower one may have missed "
            "what the other found. Try a larger budget or another learner."
        )
    if rising:
        paragraphs.append(
            f"Training had not levelled off{f' in {some(rising, _MOST_NAMED)}' * any(rising)}: the return was still "
            "rising in its last fifth. Longer training may change the answer, and `agentlab resume` can extend it."
        )
    return paragraphs


def _was_trained(group: Group) -> bool:
    """A lesion in the test may split seeds that were trained alike."""
    learner = {"learner": {"name": group.condition.training.get("learner.name")}}
    return searches(learner) and not only(group.condition.changes, *INTERVENTIONS)


def _split(group: Group) -> str:
    values = defined(group.sample("fitness"))
    if len(values) < _FEWEST_TO_SPLIT:
        return ""
    trials = group.runs[0].test_arrays["fitness"]
    one_test = estimate(trials[0] if group.unit == "agent" else trials)
    if (lower := two_groups(values, np.nan_to_num(one_test.high - one_test.low))) is None:
        return ""
    sides = [f"{own.size} near {rounded(own.mean())}" for own in (values[lower], values[~lower])]
    whose = f"The {group.unit}s" + f" of “{group.label}”" * bool(group.keys)
    return f"{whose} fall into two groups by their fitness: {' and '.join(sides)}."


def two_groups(values: Array, noise: float = 0.0) -> Array | None:
    """Which values are the lower group, if a gap wider than `noise` parts them more cleanly than chance does."""
    ordered = np.sort(values)
    if not np.isfinite(ordered).all() or ordered[0] == ordered[-1]:
        return None
    explained = _explained(ordered)
    last = int(explained.argmax())
    gap = ordered[last + 1] - ordered[last]
    if explained[last] < _by_chance(min(len(values), 100)) or gap <= max(noise, _LEAST_GAP * np.abs(ordered).max()):
        return None
    return values <= ordered[last]


def _explained(ordered: Array) -> Array:
    """For each cut through the sorted values, the share of their variance that lies between the two sides."""
    count, centred = ordered.shape[-1], ordered - ordered.mean(-1, keepdims=True)
    below = np.arange(1, count)
    between = centred.cumsum(-1)[..., :-1] ** 2 * count / (below * (count - below))
    return between / (centred**2).sum(-1, keepdims=True)


@cache
def _by_chance(count: int) -> float:
    """What the best cut explains in all but a few samples of one normal distribution."""
    samples = np.sort(np.random.default_rng(0).normal(size=(4000, count)))
    return float(np.quantile(_explained(samples).max(1), 1 - _FALSE_SPLITS))


def is_still_rising(curve: Array) -> bool:
    """Whether the last fifth of a learning curve is above the fifth before, by more than noise and a trifle."""
    if len(curve := defined(curve)) < _BLOCKS:
        return False
    blocks = np.array([block.mean() for block in np.array_split(curve, _BLOCKS)])
    before, last = blocks[-10:].reshape(2, 5)
    gain, whole_rise = last.mean() - before.mean(), last.mean() - min(curve[0], blocks.min())
    # The scatter about a straight line, since a steady rise is no noise.
    scatter = np.sqrt((np.polynomial.polynomial.polyfit(range(10), blocks[-10:], 1, full=True)[1][0].sum()) / 8)
    return bool(gain > _STANDARD_ERRORS * scatter * np.sqrt(2 / 5) and gain > _LEAST_LATE_SHARE * whole_rise > 0)
