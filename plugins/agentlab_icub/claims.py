"""The fear paper's design, and what it reports."""

from collections.abc import Sequence

import numpy as np

from agentlab import Array, difference, estimate
from agentlab.report import Claim, Group, Reproduction, agrees, exceeds
from agentlab_icub.board import BEHAVIOURS

BEST_FITNESS = {"rnn": 7.51, "ann": 6.943, "ann_color": 5.885, "rnn_notime": 3.39, "ann_notime": -0.501}
# The paper's Table 2, as SS, DS, DD, SD.
TEST_COUNTS = {
    "rnn": (10.04, 2.46, 10.30, 3.03),
    "ann": (7.97, 3.72, 11.35, 0.74),
    "ann_color": (11.35, 1.42, 8.63, 3.80),
    "rnn_notime": (9.58, 2.60, 8.34, 3.12),
    "ann_notime": (2.19, 3.11, 3.56, 1.46),
}
_ORDERINGS = [
    ("rnn", "ann"),
    ("ann", "ann_color"),
    ("rnn", "rnn_notime"),
    ("ann", "ann_notime"),
    ("rnn_notime", "ann_notime"),
]
LAST_GENERATIONS = 20


def final_best(group: Group) -> Array:
    """Each population's best training fitness, averaged over its last generations."""
    return np.array([run.metrics["best"].tail(LAST_GENERATIONS).mean() for run in group.runs])


def discrimination(counts: Sequence[Array] | Sequence[float]) -> Array:
    """From SS, DS, DD, SD: correct less wrong actions in the kind of trial that the agent does worse in."""
    ss, ds, dd, sd = np.asarray(counts)
    return np.minimum(ss - ds, dd - sd)


def claims(groups: Sequence[Group]) -> list[Claim]:
    """The paper's claims, judged under each protocol and variant among the groups."""
    variants: dict[str, dict[str, Group]] = {}
    for group in groups:
        choices = group.runs[0].choices
        if choices.get("arch") in BEST_FITNESS and not group.retested:
            variant = ", ".join(filter(None, [choices["protocol"], group.words("arch", "protocol")]))
            variants.setdefault(variant, {})[choices["arch"]] = group
    return [
        claim._replace(text=f"{name}: {claim.text}") for name, archs in variants.items() for claim in _claims(archs)
    ]


def _claims(archs: dict[str, Group]) -> list[Claim]:
    fitness = {arch: final_best(group) for arch, group in archs.items()}
    found = [agrees(f"best fitness of {arch}", BEST_FITNESS[arch], estimate(fitness[arch])) for arch in archs]
    for better, worse in _ORDERINGS:
        if better in archs and worse in archs:
            gap = f"{BEST_FITNESS[better] - BEST_FITNESS[worse]:+.2f}"
            found.append(exceeds(f"{better} beats {worse}", gap, difference(fitness[better], fitness[worse])))
    for arch, group in archs.items():
        published, ours = discrimination(TEST_COUNTS[arch]), discrimination([group.values(name) for name in BEHAVIOURS])
        if published > 0:
            found.append(
                exceeds(
                    f"{arch} acts more often right than wrong in both kinds of trial",
                    f"{published:+.2f}",
                    estimate(ours),
                )
            )
        else:
            found.append(
                exceeds(
                    f"{arch} acts more often wrong than right in one kind of trial",
                    f"{-published:+.2f}",
                    estimate(-ours),
                )
            )
    if "rnn" in archs:
        counts = zip(BEHAVIOURS, TEST_COUNTS["rnn"], strict=True)
        found += [agrees(f"{name} of rnn", count, estimate(archs["rnn"].values(name))) for name, count in counts]
    return found


_ARCHS = f"arch={','.join(BEST_FITNESS)}"
FEAR = Reproduction(
    name="fear",
    grids=[
        ("+experiment=fear", "protocol=released", _ARCHS, "seed=range(10)"),
        ("+experiment=fear", "protocol=paper", _ARCHS, "seed=range(3)"),
    ],
    quick=("learner.generations=200", "seed=range(3)"),
    claims=claims,
)
