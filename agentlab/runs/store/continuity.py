"""Keeps a run one experiment from its planning to its end, and ties it to the run that its weights come from."""

from collections.abc import Hashable
from pathlib import Path

from agentlab.config.schema import Config
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import identify, initial_weights
from agentlab.runs.provenance.record import Provenance, Source
from agentlab.runs.provenance.survey import edited_code, survey
from agentlab.runs.store import checkpoint
from agentlab.runs.store.layout import CONFIG, PROVENANCE
from agentlab.runs.store.results import CHAMPION, POPULATION
from agentlab.runs.store.run import Run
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
    """What the run that `init` names has kept."""
    return source.kept if (source := source_run(config)) else {}


def planned(lab: Lab, config: Config) -> Provenance:
    """The record of a run that has yet to start."""
    record, _ = survey(lab, config)
    source = source_run(lab.config)
    if (initial := initial_weights(lab)) is not None:
        record.origin = identify(initial)
    if source:
        _descend(record, source)
    return record


def _descend(record: Provenance, source: Run) -> None:
    trainer = source.provenance.source if source.provenance and not source.result.get("iterations") else None
    lineage, now = source.lineage, record.fingerprint | record.files
    record.source = trainer or Source(
        folder=str(source.folder.resolve()),
        format=source.format,
        config=(source.finished or source).config,
        fingerprint=source.fingerprint,
        lineage=lineage,
    )
    record.earlier = {key: versions.split("+") for key, versions in lineage.items() if key in now or key == "config"}
    trained = record.source.lineage
    record.changed_since_origin = [key for key in now if trained.get(key, now[key]).split("+")[-1] != now[key]]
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


def going_on(run: Run, lab: Lab, occasion: Hashable = None) -> tuple[Provenance, set[str]]:
    """The record with which `run` goes on, and the libraries that it calls. Raises if it is not the same run."""
    refuse_edited_config(run)
    now, libraries = survey(lab, run.config, occasion)
    begun = bool(run.result.get("iterations")) or checkpoint.exists(run.folder)
    if (then := run.provenance) is None:
        if not begun:
            return planned(lab, run.config), libraries
        if "format" not in run.lineage:
            raise UserError(f"{run.folder / PROVENANCE} is missing. Restore it from a copy. {_remedy(run)}")
        now.earlier = {"format": ["1"]}
        return now, libraries
    if edited := edited_code(then, now):
        raise UserError(
            f"{' and '.join(edited)} changed after {run.folder} was {'begun' if begun else 'planned'}, so going on "
            f"would join two experiments in one run. Undo the edit. {_remedy(run)}"
        )
    record = then.model_copy(update={"files": then.files | now.files, "config": run.config, "config_before": None})
    record.fingerprint, record.owners, record.installs = now.fingerprint, now.owners, now.installs
    if begun and now.fingerprint != then.fingerprint:
        record.earlier = {key: versions.split("+") for key, versions in then.lineage().items()}
    return record, libraries


def starting_weights(lab: Lab, record: Provenance) -> Array | None:
    """What `init` gives. Raises if that is not what it gave when the run was planned."""
    initial = initial_weights(lab)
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
