"""The designs of the two grid studies, and what their authors' programs give."""

from collections.abc import Sequence

from agentlab import difference
from agentlab.report import Claim, Group, Reproduction, agrees, exceeds

# Means of the authors' 10 stored lives, as (pain, steps), by map and fixed weight. None is the flexible weight.
STORED: dict[str, dict[float | None, tuple[float, float]]] = {
    "tiles": {
        0.0: (5960, 374_000),
        0.1: (4828, 443_000),
        0.5: (4958, 1_590_000),
        0.9: (7568, 4_140_000),
        None: (4657, 539_000),
    },
    "route": {
        0.0: (6909, 2_660_000),
        0.1: (5130, 2_790_000),
        0.3: (3886, 2_900_000),
        0.5: (3365, 3_190_000),
        0.7: (2967, 4_300_000),
        0.9: (3842, 7_090_000),
    },
}
_RESULTS = ("pain", "steps")
# On tiles: the claim, the result, and the weights under which it is greater and less.
_ORDERINGS = [
    ("a weight of 0.1 is safer than none", "pain", 0.0, 0.1),
    ("a weight of 0.5 is safer than none", "pain", 0.0, 0.5),
    ("0.1 takes more steps than none", "steps", 0.1, 0.0),
    ("0.5 takes more steps than 0.1", "steps", 0.5, 0.1),
    ("0.9 takes more steps than 0.5", "steps", 0.9, 0.5),
    ("0.9 is more painful than none", "pain", 0.9, 0.0),
    ("the flexible weight takes fewer steps than 0.5", "steps", 0.5, None),
]

# Means of 50 lives of the authors' program, as (food, happiness), by the values of `_HAPPINESS_KEYS`.
_HAPPINESS_KEYS = ("outcome", "expectation", "comparison", "aspiration")
PROGRAM = {
    "outcome alone": ((1, 0, 0, 0), (68, 68)),
    "comparison alone": ((0, 0, 1, 0.01), (260, 135)),
    "the authors' preset": ((0.9, 0.6, 0.1, 0.001), (334, -9)),
}


def pavlovian_claims(groups: Sequence[Group]) -> list[Claim]:
    """The paper's claims on the tiles map, and then each of our totals beside the authors' stored runs."""
    by_map: dict[str, dict[float | None, Group]] = {name: {} for name in STORED}
    for group in groups:
        if (name := group.runs[0].choices.get("map")) in STORED and not group.retested:
            by_map[name][group.config["affect"]["pavlovian"]["weight"]] = group
    tiles, stored, found = by_map["tiles"], STORED["tiles"], []
    for text, result, greater, less in _ORDERINGS:
        if greater in tiles and less in tiles:
            gap = stored[greater][_RESULTS.index(result)] - stored[less][_RESULTS.index(result)]
            ours = difference(tiles[greater].sample(result), tiles[less].sample(result))
            found.append(exceeds(f"tiles: {text}", f"{gap:+}", ours))
    if None in tiles and 0.5 in tiles:
        flexible, fixed = tiles[None].sample("pain"), tiles[0.5].sample("pain")
        ratio = difference(1 + flexible / fixed.mean(), fixed / fixed.mean())
        found.append(agrees("tiles: the flexible weight is about as safe as 0.5 (ratio of pain)", 1.0, ratio))
    for name, by_weight in by_map.items():
        for weight in filter(by_weight.__contains__, STORED[name]):
            for result, theirs in zip(_RESULTS, STORED[name][weight], strict=True):
                text = f"{name}: {result} at {'the flexible weight' if weight is None else f'weight {weight:g}'}"
                found.append(agrees(text, theirs, by_weight[weight].estimate(result))._replace(published=f"{theirs}"))
    return found


def happiness_claims(groups: Sequence[Group]) -> list[Claim]:
    """Judged against what the authors' program gives, because the paper's own tables were not compared."""
    by_values = {
        tuple(group.config["affect"]["happiness"][key] for key in _HAPPINESS_KEYS): group
        for group in groups
        if not group.retested
    }
    agents = {name: by_values[values] for name, (values, _) in PROGRAM.items() if values in by_values}
    orderings = [
        ("comparison alone", "eats more than", "outcome alone", 0),
        ("the authors' preset", "eats more than", "comparison alone", 0),
        ("outcome alone", "is happier than", "the authors' preset", 1),
    ]
    results, found = ("food", "happiness"), []
    for greater, verb, less, index in orderings:
        if greater in agents and less in agents:
            gap = PROGRAM[greater][1][index] - PROGRAM[less][1][index]
            ours = difference(agents[greater].sample(results[index]), agents[less].sample(results[index]))
            found.append(exceeds(f"{greater} {verb} {less}", f"{gap:+}", ours))
    for name, group in agents.items():
        pairs = zip(results, PROGRAM[name][1], strict=True)
        found += [agrees(f"{result} of {name}", theirs, group.estimate(result)) for result, theirs in pairs]
    return [claim._replace(published=f"{claim.published} (their program)") for claim in found]


PAVLOVIAN = Reproduction(
    name="pavlovian",
    grids=[
        ("+experiment=pavlovian", "map=tiles", "affect.pavlovian.weight=0,0.1,0.5,0.9,null", "agents=20"),
        ("+experiment=pavlovian", "map=route", "affect.pavlovian.weight=0,0.1,0.3,0.5,0.7,0.9,null", "agents=20"),
    ],
    quick=("agents=4",),
    claims=pavlovian_claims,
)
HAPPINESS = Reproduction(
    name="happiness",
    grids=[
        (
            "+experiment=happiness",
            *(f"affect.happiness.{key}={value}" for key, value in zip(_HAPPINESS_KEYS, values, strict=True)),
        )
        for values, _ in PROGRAM.values()
    ],
    quick=("agents=100",),
    claims=happiness_claims,
)
