"""Keeps a run one experiment from its planning to its end, and ties it to the run that its weights come from."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path

from agentlab.config.overrides import key_of, parse, quote
from agentlab.config.paths import as_path
from agentlab.config.plain_values import each_text
from agentlab.config.schema import Config, flatten, validate, with_values
from agentlab.experiment.lab import Lab, passed_on
from agentlab.experiment.participants import KEPT
from agentlab.experiment.weight_files import identify
from agentlab.experiment.weights import initial_weights
from agentlab.people.settings import DataSettings
from agentlab.runs.provenance.data import as_list
from agentlab.runs.provenance.record import Provenance, Source
from agentlab.runs.provenance.survey import Survey, edits
from agentlab.runs.store.layout import CONFIG, PROVENANCE
from agentlab.runs.store.migration import read_weights
from agentlab.runs.store.results import CHAMPION, POPULATION
from agentlab.runs.store.run import Run
from agentlab.runs.store.sources import store_of
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError


def source_run(config: Config) -> Run | None:
    """The run that `init` names, or whose champion or population it names."""
    if not config.get("init"):
        return None
    path = Path(config["init"])
    folder = path.parent if path.name in (CHAMPION, POPULATION) else path
    return Run(folder) if (folder / CONFIG).is_file() else None


def inherited(config: Config) -> Arrays:
    """What the run that `init` names has kept. A test of a fit also gets its people."""
    if not (source := source_run(config)):
        return {}
    is_test = not config.get("fit") and validate(DataSettings, config.get("data") or {}, "data") == DataSettings(
        **source.config["data"]
    )
    return passed_on(source.kept) | {
        name: own for name, own in source.kept.items() if is_test and name.startswith(KEPT)
    }


def planned(survey: Survey, config: Config) -> Provenance:
    """The record of a run that has yet to start."""
    record = survey.record(config)
    if (initial := initial_weights(survey.lab, read_weights)) is not None:
        record.origin = identify(initial)
    if source := source_run(survey.lab.config):
        _descend(record, source)
    return record


def _descend(record: Provenance, source: Run) -> None:
    earlier = source.provenance and source.provenance.source
    lineage, now = source.lineage, record.fingerprint | record.files
    record.source = (None if source.result.get("iterations") else earlier) or Source(
        folder=str(source.folder.resolve()),
        format=source.format,
        config=(source.finished or source).config,
        fingerprint=source.fingerprint,
        lineage=lineage,
        before=[*earlier.before, earlier.config] if earlier else [],
    )
    inherited = now.keys() | {"config", "format"}
    record.earlier = {key: versions.split("+") for key, versions in lineage.items() if key in inherited}
    files = {key: versions.split("+")[-1] for key, versions in record.source.lineage.items() if key in record.files}
    trained = record.source.fingerprint | files
    record.changed_since_origin = [key for key in now if trained.get(key, now[key]) != now[key]]
    if source.edited:
        record.changed_since_origin.append(f"{CONFIG} ({', '.join(source.edited)})")
    elif "config" in lineage:
        record.changed_since_origin.append(CONFIG)


def refuse_edited_config(run: Run) -> None:
    """Raise if .hydra/config.yaml is no longer what the run was planned with."""
    if run.edited:
        raise UserError(
            f"{run.folder / CONFIG} was edited ({', '.join(run.edited[:3])}), which would join two experiments in one "
            f"run. Undo the edit; {PROVENANCE} has the values. {_remedy(run)}"
        )


def going_on(run: Run, survey: Survey, then: Provenance | None = None) -> Provenance:
    """The record with which `run` goes on from its own, or from `then`. Raises if it is not the same experiment."""
    refuse_edited_config(run)
    if (then := then or run.provenance) is None:
        if run.has_begun:
            raise UserError(f"{run.folder / PROVENANCE} is missing. Restore it from a copy. {_remedy(run)}")
        return planned(survey, run.stored_config)
    now = survey.record(run.stored_config)
    if edited := edits(then, now):
        kept = f" What it began with is kept in {store_of(run.folder)}." * bool(then.code)
        raise UserError(
            f"{' and '.join(edited)} changed after {run.folder} was {'begun' if run.has_begun else 'planned'}, so "
            f"going on would join two experiments in one run. Undo the edit.{kept} {_remedy(run)}"
        )
    record = then.model_copy(update={"config": now.config, "config_before": None})
    record.files, record.opened = then.files | now.files, then.opened | now.opened
    record.fingerprint, record.owners, record.installs = now.fingerprint, now.owners, now.installs
    if run.has_begun and now.fingerprint != then.fingerprint:
        record.earlier = {key: versions.split("+") for key, versions in then.lineage().items()}
    return record


def repointed(run: Run, overrides: Sequence[str]) -> Run:
    """The run with its data where the overrides say that it is now. Whether it is the same data is not checked here."""
    movable = {*run.missing_data, *(run.provenance.files if run.provenance else ())}
    movable |= {"init"} if run.config["init"] and not os.path.exists(run.config["init"]) else set()  # noqa: PTH110
    stored, moved = dict(flatten(run.config)), {}
    for override in (each for each in overrides if key_of(each) in movable & stored.keys()):
        key, value = key_of(override), parse(quote(override, False)).value()
        if all(os.path.exists(as_path(str(name))) for name in as_list(value)):  # noqa: PTH110
            moved[key] = each_text(value, lambda name: str(as_path(name).resolve()))
    if not moved:
        return run
    run = copy.copy(run)
    vars(run).pop("lab", None)
    run.config = with_values(run.config, moved)
    return run


def starting_weights(lab: Lab, record: Provenance) -> Array | None:
    """What `init` gives. Raises if that is not what it gave when the run was planned."""
    initial = initial_weights(lab, read_weights)
    if initial is not None and record.origin not in (None, identify(initial)):
        raise UserError(
            f"init={lab.settings.init} holds other weights than when this run was planned. "
            "Restore them, or start a new run from the ones that are there now."
        )
    return initial


def _remedy(run: Run) -> str:
    if (run.folder / POPULATION).exists():
        return f"To start a new experiment from its weights, run it with init={run.folder}."
    return "It has no weights yet to give to init=, so a changed experiment is simply a new run."
