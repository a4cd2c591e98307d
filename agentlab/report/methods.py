"""What the report's words mean, and a paragraph on how its runs were made and analysed, for a paper."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

from agentlab.config.schema import Config
from agentlab.config.seats import as_seated, part_nodes, seats_in
from agentlab.discovery.registry import registry
from agentlab.report.content import Section
from agentlab.report.findings import Findings
from agentlab.runs.comparing.conditions import is_given, is_retest, searches, trained_under, training_seed
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted, listed, some
from agentlab.runs.comparing.samples import mixes_champions, seats_of
from agentlab.runs.exporting.agents import settings_in
from agentlab.runs.store.folder import Run
from agentlab.support.effects import ALPHA
from agentlab.support.paths import without_folders

_MOST_VALUES, _LONGEST_VALUE = 6, 60
_KINDS = {"environment": "task", "task": "data set", "body": "body", "controller": "controller"}
_UNITS = {
    "seed": "the independently trained champion, however many trials or copies it had",
    "agent": "the agent",
    "trial": "the test trial or life where there were only one or two champions, which those tests describe alone",
}
_ANALYSIS = ("scipy", "statsmodels")


def terms(groups: Sequence[Group]) -> list[str]:
    """A paragraph that explains the lesions, the controls and the results, as far as the groups have them."""
    configs = [each for group in groups for each in _as_each_has_it(group.config)]
    said = ["fitness is the sum of the task's own rewards in a trial."]
    if any(seats_of(group.runs[0]) for group in groups):
        said.append("A result is the mean over the players, unless a seat's name comes before it.")
    meanings = registry().hook.agentlab_result_meanings
    by_name = {name: text for group in groups for own in meanings(run=group.runs[0]) for name, text in own.items()}
    said += [f"{listed([f'{name} is {text}' for name, text in by_name.items()])}."] * bool(by_name)
    if any(":" not in name for config in configs for name in config["lesion"]):
        said.append("A silenced channel is held at 0, and a silenced motor rests.")
    for name in dict.fromkeys(config["control"]["name"] for config in configs):
        part = registry().parts["control"].get(name)
        if part and not getattr(part, "intact", False) and (text := _first_paragraph(part)):
            said.append(f"Under the {name} control, {text[0].lower()}{text[1:]}")
    if any(" in training" in group.label for group in groups):
        said.append(
            "A change in the test asks whether the same champions rely on what was changed, and one in training asks "
            "whether an agent can learn to do without it."
        )
    return [f"Terms: {' '.join(said)}"]


def _as_each_has_it(config: Config) -> list[Config]:
    return [config, *(as_seated(config, seat) for seat in seats_in(config))]


def _first_paragraph(part: type) -> str:
    return " ".join(inspect.cleandoc(part.__doc__ or "").partition("\n\n")[0].split())


def section(groups: Sequence[Group], findings: Findings) -> Section:
    """The parts, settings, learner, budget, seeds, units of analysis, tests, versions and citations."""
    runs = [run for group in groups for run in group.runs]
    if not runs:
        return Section("Methods")
    firsts = [group.runs[0] for group in groups]
    trainings = [(trained_under(run) if is_retest(run) else None) or run.config for run in firsts]
    sentences = [
        *_parts(firsts, trainings),
        *_players(firsts),
        *_training(trainings, runs),
        *_testing(groups),
        *_analysis(groups, findings),
        _versions(runs),
    ]
    return Section(
        "Methods",
        [
            without_folders(" ".join(sentences)),
            *_citations(
                [each for config in (*trainings, *(r.config for r in firsts)) for each in _as_each_has_it(config)]
            ),
        ],
    )


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:,}" if isinstance(value, int) else f"{value:.10g}" if isinstance(value, float) else str(value)


def _either(values: Iterable[Any]) -> str:
    distinct = list({repr(value): value for value in values}.values())
    if len(distinct) > _MOST_VALUES and all(isinstance(value, int | float) for value in distinct):
        return f"one of {len(distinct)} values from {min(distinct):g} to {max(distinct):g}"
    texts = list(map(_in_words, distinct))
    if len(texts) > _MOST_VALUES or any(len(text) > _LONGEST_VALUE or "\n" in text for text in texts):
        return "as in the config"
    return " or ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _described(nodes: Iterable[tuple[Config, set[str]]], prefix: str) -> str:
    """Each option with its settings, apart from those whose keys are given beside it because they were not in force."""
    options: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for node, overridden in nodes:
        own = options[node["name"]]
        for key, value in node.items():
            if key != "name" and f"{prefix}.{key}" not in overridden and value not in (None, {}, []):
                own[key] += [] if isinstance(value, dict) and "name" in value else [value]
    texts = []
    for option, own in options.items():
        settings = "; ".join(f"{key.replace('_', ' ')} {_either(values)}" for key, values in own.items() if values)
        texts.append(f"“{option}”" + f" ({settings})" * bool(settings))
    return " or ".join(texts)


def _parts(runs: Sequence[Run], trainings: Sequence[Config]) -> list[str]:
    cases = [
        (config, {*training["evolve"], *settings_in(run.test_arrays)})
        for run, training in zip(runs, trainings, strict=True)
        for config in (training, run.config)
    ]
    said = [
        f"The {word} was {text}."
        for kind, word in _KINDS.items()
        if (text := _described(((config[kind], own) for config, own in cases if config.get(kind)), kind))
    ]
    affects = [
        _described(
            ((config["affect"][name], own) for config, own in cases if name in config["affect"]), f"affect.{name}"
        )
        for name in dict.fromkeys(name for config, _ in cases for name in config["affect"])
    ]
    said += [f"The {'affects were' if len(affects) > 1 else 'affect was'} {listed(affects)}."] * bool(affects)
    if varied := dict.fromkeys(text for run in runs for text in _varied(run)):
        said.append(f"Each agent had its own {some(list(varied), _MOST_VALUES)}.")
    return said


def _players(runs: Sequence[Run]) -> list[str]:
    if not (counts := [len(seats) for run in runs if (seats := seats_of(run))]):
        return []
    said = [f"A world held {_either(counts)} players, who counted as one group in every statistic."]
    own: dict[tuple[str, str], list[tuple[Config, set[str]]]] = defaultdict(list)
    for config, seat in ((run.config, seat) for run in runs for seat in seats_in(run.config)):
        nodes = dict(part_nodes(as_seated(config, seat)))
        for key, node in (each for each in part_nodes(config[seat]) if each[0] != "control"):
            own[seat, key].append((node | {"name": nodes[key]["name"]}, set(config["evolve"])))
    texts = [f"for {seat} the {key.partition('.')[0]} {_described(nodes, key)}" for (seat, key), nodes in own.items()]
    return said + [f"Where a condition gave a seat its own parts, they were {listed(texts)}."] * bool(texts)


def _varied(run: Run) -> list[str]:
    given = run.config.get("vary")
    if isinstance(given, str):
        return [f"{key}, from the table {given}" for key in settings_in(run.test_arrays)]
    return [
        f"{key} (drawn from {name}({', '.join(map(str, arguments))}), cut to the setting's bounds)"
        for key, distribution in (given or {}).items()
        for name, arguments in distribution.items()
    ]


def _training(trainings: Sequence[Config], runs: Sequence[Run]) -> list[str]:
    seeds = sorted({seed for run in runs if (seed := training_seed(run)) is not None})
    in_a_row = len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1
    named = f"{seeds[0]} to {seeds[-1]}" if in_a_row else some(list(map(str, seeds)), 2 * _MOST_VALUES)
    under = f", under {counted(len(seeds), 'random seed')} ({named})" * bool(seeds)
    trained = [config for config in trainings if searches(config) and not is_given(config)]
    if not trained:
        return [f"No weights were trained{under}."]
    said = [f"The learner was {_described(((config['learner'], set()) for config in trained), 'learner')}{under}."]
    if evolved := dict.fromkeys(key for config in trained for key in config["evolve"]):
        said.append(f"It also searched for {listed(list(evolved))}.")
    return said


def _testing(groups: Sequence[Group]) -> list[str]:
    configs = [group.config for group in groups]
    said = []
    if tested := [config for config in configs if searches(config)]:
        what = "lives" if any((config["lifetime"] or 1) > 1 for config in tested) else "trials"
        count = _either(config["test"]["trials"] for config in tested)
        said.append(f"Each champion was tested on {count} {what} that training never met.")
    if any(config["agents"] > 1 for config in configs):
        said.append(f"A run had {_either(config['agents'] for config in configs)} agents.")
    if lifetimes := [config["lifetime"] for config in configs if (config["lifetime"] or 1) > 1]:
        phases = [f"{own.stop - own.start:,} of “{name.partition(' (')[0]}”" for name, own in groups[0].phases.items()]
        alike = phases and all(group.phases == groups[0].phases for group in groups)
        said.append(f"A life lasted {_either(lifetimes)} trials{f': {listed(phases)}' * bool(alike)}.")
    if stretches := max(len(group.condition.past) for group in groups):
        said.append(f"The same agents lived on through up to {stretches + 1} such runs, keeping what they had learnt.")
    if len(groups) > 1:
        labels = f": {listed([f'“{group.label}”' for group in groups])}" * (len(groups) <= _MOST_VALUES)
        said.append(f"There were {len(groups):,} conditions{labels}.")
    return said


def _analysis(groups: Sequence[Group], findings: Findings) -> list[str]:
    units = dict.fromkeys([one.unit for one in findings.all] or [group.unit for group in groups])
    tests = sum(map(len, families := findings.families))
    halves = " within two families (lesions and controls, and all others), each given half of the error rate"
    said = {
        f"The unit of analysis was {', or '.join(_UNITS[unit] for unit in units)}.": True,
        "Where champions met in several pairings, each champion's value was its jackknife pseudo-value, from leaving "
        "out every pairing that it took part in.": any(mixes_champions(group.runs) for group in groups),
        "Means are given with Student's 95% intervals.": True,
        "Conditions that shared their random seeds were compared by two-sided paired t tests, or by sign tests where "
        "the differences had no spread or were infinite.": any(one.paired for one in findings.comparisons),
        "Independent conditions were compared by Welch's t test.": any(not one.paired for one in findings.comparisons),
        "Trends and interactions are terms of a linear model (slope, quadratic and product), fitted by least squares "
        "to each unit and tested by t tests over units.": any(one.paired for one in findings.trends),
        "Across independent conditions, trends and interactions are terms of one least-squares model with HC3 "
        "standard errors.": any(not one.paired for one in findings.trends),
        "Varied settings were related to results by Spearman's ρ, with Bonett and Wright's interval or, over "
        "champions, a t test of Fisher's z.": bool(findings.correlations),
        f"The {tests:,} p-values were corrected by Holm's method{halves * (len(families) > 1)}, and an effect is "
        f"claimed below {ALPHA}; the intervals are not corrected.": tests > 1,
    }
    return [sentence for sentence, applies in said.items() if applies]


def _versions(runs: Sequence[Run]) -> str:
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        for package, number in run.result.get("versions", {}).items():
            versions[package][number] = None
    ran = listed([f"{package} {' or '.join(own)}" for package, own in versions.items()]) or "agentlab"
    return f"The runs used {ran}, and the analysis {listed([f'{name} {version(name)}' for name in _ANALYSIS])}."


def _citations(configs: Sequence[Config]) -> list[str]:
    nodes = [
        (kind, config[kind]) for config in configs for kind in registry().parts if kind != "affect" and config.get(kind)
    ]
    nodes += [("affect", node) for config in configs for node in config["affect"].values()]
    parts = dict.fromkeys(registry().parts[kind].get(node.get("name")) for kind, node in nodes)
    works = dict.fromkeys(work for part in parts if part for work in part.citations)
    ours = "agentlab: experiments on emotion in artificial agents (the software agentlab-affect)"
    return [f"To cite: {'; '.join([ours, *works])}."]
