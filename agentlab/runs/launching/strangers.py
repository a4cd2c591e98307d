"""Champions as guests in each other's groups: `agentlab test SWEEP player0.init=SWEEP`."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path

from agentlab.config.overrides import key_of, literal, parse, quote
from agentlab.config.paths import as_path
from agentlab.config.schema import Config
from agentlab.config.seats import seats_in, split_seat
from agentlab.runs.comparing.conditions import is_retest, trained_under, training_digest
from agentlab.runs.comparing.pairings import ALIKE
from agentlab.runs.store.continuity import source_run
from agentlab.runs.store.folder import CHAMPION, Run, find_runs


def with_origins(config: Config) -> Config:
    """The config with what reports must know of each guest: the seed that trained it, and how it was trained."""
    for seat, own in seats_in(config).items():
        if own.get("init") and "training" not in own["origin"]:
            guest, host = (_trained(source_run(each)) for each in (own, config))
            training = training_digest(guest) if guest else ""
            origin = {"seed": guest and guest["seed"], "training": training}
            origin |= {"training": ALIKE} if host and training_digest(host) == training else {}
            config = config | {seat: own | {"origin": own["origin"] | origin}}
    return config


def _trained(run: Run | None) -> Config | None:
    return None if run is None else (trained_under(run) if is_retest(run) else None) or run.config


def guest_sweep(override: str) -> Path | None:
    """The folder of several runs that an override such as `player0.init=study` names."""
    seat, key = split_seat(key_of(override))
    if not (seat and key == "init" and "=" in override) or (parsed := parse(quote(override, True))).is_sweep_override():
        return None
    folder = as_path(str(parsed.value()))
    return folder if folder.is_dir() and find_runs(folder) not in ([], [folder]) else None


def pairings(host: Run, condition: Sequence[str], champions: Callable[[Path], Sequence[Run]]) -> Iterator[list[str]]:
    """The overrides of `condition` for each choice of guests from the sweeps that it names, and for none at all.

    A host meets the other champions that were trained as it was. If a sweep has none, it meets all of that sweep's.
    """
    sweeps = {item: folder for item in condition if (folder := guest_sweep(item))}
    others = [item for item in condition if item not in sweeps]
    for guests in product(*(_guests_for(host, champions(folder)) for folder in sweeps.values())) if sweeps else ():
        if len({guest.folder for guest in guests}) == len(guests):
            files = (literal(str((guest.folder / CHAMPION).resolve())) for guest in guests)
            yield [*others, *(f"{key_of(item)}={file}" for item, file in zip(sweeps, files, strict=True))]
    yield others


def _guests_for(host: Run, champions: Sequence[Run]) -> list[Run]:
    others = [run for run in champions if run.folder.resolve() != host.folder.resolve()]
    alike = [run for run in champions if _how_trained(run) == _how_trained(host)]
    return [run for run in others if run in alike] if alike else others


@lru_cache(4096)
def _how_trained(run: Run) -> str:
    return training_digest(_trained(run) or run.config)
