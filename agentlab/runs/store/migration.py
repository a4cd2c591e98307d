"""Gives what an earlier version wrote in today's terms, as it is loaded. The folder itself is left as it is.

Format 1 is agentlab 0.1's, and format 2 is 0.2's. No other file knows how they differ from today's.
"""

import copy
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from agentlab.config.schema import Config, defaults
from agentlab.config.seats import is_shared, part_nodes, seats_in
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.experiment.inheritance import LOST
from agentlab.experiment.weight_files import identify
from agentlab.model.parts import Part, Settings
from agentlab.runs.provenance.record import FORMAT, Provenance
from agentlab.runs.store.layout import CONFIG
from agentlab.runs.store.records import read_plain, unreadable
from agentlab.runs.store.results import CHAMPION, POPULATION, RESULT
from agentlab.support.arrays import Arrays
from agentlab.support.files import read_arrays


def upgraded_config(config: Config) -> Config:
    """The config with the keys that were added since: at their `earlier_defaults`, or else at today's defaults."""
    parts = registry().parts
    config = _filled(config, _fallbacks(RunSettings))
    if config["engine"] == "numpy":
        config["engine"] = "auto"

    def node(kind: str, values: Any) -> Any:
        name = values.get("name") if isinstance(values, dict) else None
        part = parts.get(kind, {}).get(name) if isinstance(name, str) else None
        return _filled(values, _fallbacks(part)) if part else values

    for key, values in (each for own in seats_in(config).values() for each in part_nodes(own)):
        if not is_shared(config, key, values):
            values |= node(key.partition(".")[0], values)
    affects = {key: node("affect", values) for key, values in config["affect"].items()}
    return {key: node(key, values) for key, values in config.items()} | {"affect": affects}


def _filled(values: Config, fallbacks: Config) -> Config:
    return values | {key: copy.deepcopy(value) for key, value in fallbacks.items() if key not in values}


@cache
def _fallbacks(settings: type[Settings]) -> Config:
    today = defaults(settings) if issubclass(settings, Part) else settings().model_dump(mode="json")
    for base in reversed(settings.__mro__):
        today |= {key: value for key, value in vars(base).get("earlier_defaults", {}).items() if key in today}
    return {key: value for key, value in today.items() if value != "???"}


def _is_shaped(config: Config) -> bool:
    weights = [affect.get("reward_weight") for affect in config["affect"].values()]
    return any(any(weight.values()) if isinstance(weight, dict) else weight for weight in weights)


def upgraded_result(result: dict[str, Any], config: Config) -> dict[str, Any]:
    """result.json. Its `format` stays, and its `lineage` says in which format the run began."""
    if result.get("format", FORMAT) == FORMAT:
        return result
    if result["format"] == 1:
        result = _result_of_format_1(result, _is_shaped(config))
    # The hashes of that time stay in the lineage, which tells such runs apart. They cannot be compared with today's.
    stretches = [stretch | {"fingerprint": {}} for stretch in result.get("stretches", [])]
    lineage = {"format": str(result["format"])} | result.get("lineage", {})
    return result | {"lineage": lineage, "fingerprint": {}, "stretches": stretches}


def _result_of_format_1(result: dict[str, Any], shaped: bool) -> dict[str, Any]:
    """It was one stretch. Its `fitness` and `score` were the shaped return, and are undefined where that differs."""
    stretch = {"first": 0, "last": result["iterations"], "seconds": result["timings"]["seconds"], "threads": 0}
    stretch |= {"device": "", "cpu": "", "system": "", "versions": result.get("versions", {})}
    result = result | {"stretches": [stretch]}
    if "fitness" not in result.get("test", {}):
        return result
    test = {"fitness": None, "shaped": result["test"]["fitness"]} | result["test"]
    if not shaped:
        return result | {"test": test}
    return result | {"test": test | {"fitness": None}, "score": None, "shaped_score": result.get("score")}


def upgraded_provenance(record: dict[str, Any], has_begun: bool) -> dict[str, Any]:
    """provenance.json. A job of format 2 that has not begun owes nothing to the code of that time."""
    if "format" in record or not all(isinstance(record.get(key), dict) for key in ("fingerprint", "earlier")):
        return record
    earlier = record["earlier"]
    for key, version in ({"format": "2"} | record["fingerprint"]).items() if has_begun else ():
        earlier = earlier | {key: [*earlier.get(key, []), version]}
    source = record.get("source")
    source = source | {"fingerprint": {}} if isinstance(source, dict) else source
    return record | {"fingerprint": {}, "earlier": earlier, "source": source}


def provenance_of_format_1(config: Config, result: dict[str, Any], champion: Path) -> Provenance | None:
    """What stands in for the file that format 1 did not have. None for a run of any other format."""
    if result.get("lineage", {}).get("format") != "1":
        return None
    only_tested = config["init"] and "test" in result and not result["iterations"]
    origin = identify(read_arrays(champion)["weights"]) if only_tested else None
    return Provenance(config=config, earlier={"format": ["1"]}, origin=origin)


def upgraded_test(arrays: Arrays, number: int, result: dict[str, Any]) -> Arrays:
    """test.npz of the format with that `number`, beside its upgraded `result`."""
    if number > 1:
        return arrays
    fitness = arrays["fitness"]
    undefined = np.full(fitness.shape, np.nan, np.float32)
    return arrays | {"shaped": fitness, "fitness": undefined if "shaped_score" in result else fitness}


def read_weights(path: Path) -> Arrays:
    """A file of weights. Format 1 left their switches to the config, and did not name a cohort's agents."""
    arrays = read_arrays(path)
    if path.name == POPULATION and _only_lived_in_format_2(path.parent):
        arrays[f"trait.{LOST}"] = np.zeros(0)
        return {name: values for name, values in arrays.items() if name != "agents"}
    if '"switches"' in str(arrays.get("layout", '"switches"')) or not (path.parent / CONFIG).exists():
        return arrays
    config, champion = read_plain(path.parent / CONFIG, dict), path.with_name(CHAMPION)
    try:
        settings = {f"{kind}.{name}": value for kind in ("body", "controller") for name, value in config[kind].items()}
        switches = {key: value for key, value in settings.items() if isinstance(value, str | bool)}
        arrays["layout"] = np.array(json.dumps(json.loads(str(arrays["layout"])) | {"switches": switches}))
        count = len(arrays["weights"])
        # Only a cohort has several champions.
        if count > 1 and champion.exists() and np.array_equal(read_arrays(champion)["weights"], arrays["weights"]):
            arrays |= {"agents": np.arange(count), "ages": np.zeros(count, int), "birth_seed": np.array(config["seed"])}
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise unreadable(path, f"it does not fit the config beside it ({error})") from None
    return arrays


def _only_lived_in_format_2(folder: Path) -> bool:
    """Such a run kept its agents only as they began."""
    if not ((folder / RESULT).exists() and read_plain(folder / RESULT, dict).get("format") == 2):
        return False
    learner = read_plain(folder / CONFIG, dict).get("learner")
    return isinstance(learner, dict) and learner.get("name") == "none"


def read_scan(path: Path, config: Config) -> Arrays:
    """scan.npz. Format 1 kept the champions themselves, and its first behaviour was the shaped return."""
    saved = read_arrays(path)
    if "champion_id" in saved:
        return saved
    return saved | {
        "champion_id": np.array(identify(saved["champions"])),
        "own_units": np.array([unit for unit in saved["units"].tolist() if "." in unit], str),
        "behaviours": np.array(["shaped" if _is_shaped(config) else "fitness", *saved["behaviours"][1:]]),
    }


def replay_caveat(number: int) -> str:
    """What to know when the test of a run of this format is run again."""
    if number == FORMAT:
        return ""
    return (
        f"This run has format {number}, from an agentlab that rounded and drew differently, so the trials run now are "
        "not exactly those that it reported. `agentlab test` makes a run whose results they match."
    )


def caveats(number: int, lineage: dict[str, str], result: dict[str, Any], has_kept: bool) -> list[str]:
    """What a reader should know about a run of that format in which an earlier one had a hand."""
    began, found = lineage.get("format", "").partition("+")[0], []
    if began and number == FORMAT:
        found.append(
            f"These agents come from a run of format {began}, whose record of its code cannot be checked today, so an "
            "edit to the code since then would have gone unnoticed. agentlab has also changed how it rounds and draws."
        )
    if began == "1" and has_kept:
        found.append("Format 1 did not store what kept.npz holds, so it was made again and may differ a little.")
    if "shaped_score" in result:
        found.append(
            "Format 1 kept only the return with the feelings' share, which is given as `shaped`. "
            "`agentlab test` gives the task's own."
        )
    return found
