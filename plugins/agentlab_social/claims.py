"""The designs of the dilemma and the sharing study, and what their authors found."""

from collections.abc import Sequence

from agentlab import difference, estimate
from agentlab.report import Claim, Group, Reproduction, agrees, exceeds

# The per cent of 100 lives that ended in a pair of moves, in the preprint of January 2023, by game and feelings.
ENDINGS = {
    ("prisoner", "none", "none"): {"DD": 100},
    ("prisoner", "none", "kindness"): {"DC": 100},
    ("prisoner", "none", "guilt"): {"DC": 100},
    ("prisoner", "none", "equality"): {"DD": 100},
    ("prisoner", "equality", "equality"): {"DD": 50},
    ("volunteer", "none", "none"): {"CC": 21},
    ("volunteer", "none", "equality"): {"CC": 34},
    ("volunteer", "none", "guilt"): {"DC": 57},
    ("stag", "none", "none"): {"DD": 36},
    ("stag", "none", "equality"): {"CC": 45, "DD": 42},
    ("stag", "equality", "guilt"): {"CC": 83},
}

# Means of the authors' 20 stored runs, as (survival, passes), by the weight of empathy and whether drive is shown.
OWNERS = {
    "a selfish owner": ((0.0, False), (23.0, 0.05)),
    "one that only sees the hunger": ((0.0, True), (26.7, 0.05)),
    "one that feels the hunger": ((0.5, False), (2000, 0.77)),
    "one that sees and feels it": ((0.5, True), (2000, 0.37)),
}
_OUTLIVES = [
    ("one that feels the hunger", "a selfish owner"),
    ("one that feels the hunger", "one that only sees the hunger"),
    ("one that sees and feels it", "one that only sees the hunger"),
]


def dilemma_claims(groups: Sequence[Group]) -> list[Claim]:
    """Each published share of endings beside ours."""
    found = []
    for group in (group for group in groups if not group.retested):
        config = group.config
        seats = (config.get(seat, {}).get("affect", config["affect"]) for seat in ("player0", "player1"))
        game, (first, second) = config["environment"]["game"], ("+".join(affects or ["none"]) for affects in seats)
        for ending, published in ENDINGS.get((game, first, second), {}).items():
            text = f"{game}, {first} with {second}: per cent of lives that end in {ending}".replace("none", "selfish")
            found.append(agrees(text, published, estimate(100 * group.sample(f"ending.{ending}")).within(0, 100)))
    return found


def sharing_claims(groups: Sequence[Group]) -> list[Claim]:
    """Which owners keep their partners alive, and then each stored mean beside ours."""
    empathies = [(group.config["affect"]["empathy"], group) for group in groups if not group.retested]
    by_settings = {(own["weight"], bool(own["expressed"])): group for own, group in empathies}
    owners = {name: by_settings[settings] for name, (settings, _) in OWNERS.items() if settings in by_settings}
    found = []
    for longer, shorter in (pair for pair in _OUTLIVES if owners.keys() >= set(pair)):
        ours = difference(owners[longer].sample("survival"), owners[shorter].sample("survival"))
        gap = OWNERS[longer][1][0] - OWNERS[shorter][1][0]
        found.append(exceeds(f"the pair survives longer under {longer} than under {shorter}", f"{gap:+g}", ours))
    for name, group in owners.items():
        results = zip(("survival", "passes"), OWNERS[name][1], strict=True)
        found += [agrees(f"{result} under {name}", theirs, group.estimate(result)) for result, theirs in results]
    return found


DILEMMA = Reproduction(
    name="dilemma",
    grids=[
        (
            "+experiment=dilemma",
            f"environment.game={game}",
            f"player0.affect={first}",
            f"player1.affect={second}",
            "agents=10000",
        )
        for game, first, second in ENDINGS
    ],
    quick=("agents=500",),
    claims=dilemma_claims,
)
SHARING = Reproduction(
    name="sharing",
    grids=[
        (
            "+experiment=sharing",
            "affect.empathy.weight=0,0.5",
            "affect.empathy.expressed=[],[drive]",
            "seed=range(20)",
        )
    ],
    quick=("seed=range(3)",),
    claims=sharing_claims,
)
