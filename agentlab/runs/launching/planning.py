"""Works out a sweep's jobs, checks them all, and gives each its folder."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from agentlab.config.compose import Composer, Recipe, typed
from agentlab.config.hydra_private import grid, override_dirname
from agentlab.config.overrides import quote
from agentlab.config.paths import anchored_at, portable
from agentlab.config.plain_values import escaped
from agentlab.config.schema import Config, validate
from agentlab.config.settings import RunSettings
from agentlab.discovery.opened_files import one_experiment
from agentlab.runs.launching.launchers import check_launcher, refuse_parts_of_this_process
from agentlab.runs.launching.single import claim_output, vet
from agentlab.runs.provenance.survey import Survey
from agentlab.runs.store.continuity import going_on
from agentlab.runs.store.folder import CONFIG, Planner, Run, find_runs, write_yaml
from agentlab.runs.store.layout import OVERRIDES
from agentlab.support.errors import UserError
from agentlab.support.files import write_text
from agentlab.support.notices import activity

MAX_JOBS = 10_000
# Every job's recipe, kept until the last has its folder, so that a stop in between drops none.
PLAN = ".hydra/jobs.json"
_MADE_FIRST = 100


def swept(master: DictConfig) -> list[str]:
    """The overrides that a sweeper works from: those of `hydra.sweeper.params`, then the typed ones."""
    params = master.hydra.sweeper.get("params") or {}
    return [*(quote(f"{key}={value}", True) for key, value in params.items()), *typed(master, "task")]


def expand(composer: Composer, master: DictConfig) -> list[list[str]]:
    """The overrides of each job of a grid. `master` is the sweep's own config, composed with `multirun`."""
    given = swept(master)
    with composer.plain_errors(given):
        parsed = OverridesParser.create(composer.loader).parse_overrides(given)
        count = 1
        for override in (override for override in parsed if override.is_sweep_override()):
            count *= sum(1 for _ in zip(override.sweep_iterator(), range(MAX_JOBS + 1), strict=False))
        check_count(count)
        return list(grid(parsed))


def check_count(jobs: int) -> None:
    """Refuse a sweep that is empty, or too large to have been meant."""
    if not 0 < jobs <= MAX_JOBS:
        raise UserError(f"A sweep has from 1 to {MAX_JOBS:,} jobs. Check the ranges, or split it.")


def checked(master: DictConfig, recipes: Iterable[Recipe], count: int) -> dict[str, Recipe]:
    """Refuse the sweep if any of its `count` jobs is bad. Returns the recipes by the names of their folders."""
    jobs: dict[str, Recipe] = {}
    passed: dict[str, Config] = {}
    with activity(f"Checking {count:,} job{'s' * (count != 1)}", count) as advance:
        for number, recipe in enumerate(recipes):
            try:
                _vet_once(recipe, passed)
            except UserError as error:
                raise UserError(f"Job {number} ({' '.join(recipe.overrides)}): {error}") from None
            if jobs.setdefault(folder_name(master, recipe, number), recipe) is not recipe:
                raise UserError("hydra.sweep.subdir gives two jobs the same folder. Put ${hydra.job.num} in it.")
            advance()
    return jobs


def _vet_once(recipe: Recipe, passed: dict[str, Config]) -> None:
    """A job that differs from a good one only in its seed needs only that checked."""
    seed = validate(RunSettings, {"seed": recipe.config.get("seed")}).seed
    experiment = repr(recipe.config | {"seed": None})
    if experiment not in passed:
        vet(recipe)
        passed[experiment] = recipe.config
    recipe.config = passed[experiment] | {"seed": seed}


def folder_name(master: DictConfig, recipe: Recipe, number: int) -> str:
    """What `hydra.sweep.subdir` comes to for one job."""
    pattern: Any = OmegaConf.to_container(master.hydra.sweep)
    if pattern["subdir"] == "${hydra.job.num}":
        return str(number)
    job = {"num": number, "id": number, "name": master.hydra.job.name}
    job["override_dirname"] = override_dirname(master, recipe.overrides)
    hydra = {"job": job, "sweep": pattern, "runtime": {"choices": recipe.choices}}
    config = OmegaConf.create(escaped(recipe.config) | {"hydra": hydra})
    OmegaConf.copy_cache(master, config)
    try:
        return inside(str(config.hydra.sweep.subdir), "hydra.sweep.subdir")
    except OmegaConfBaseException as error:
        raise UserError(f"hydra.sweep.subdir={pattern['subdir']}: {str(error).splitlines()[0]}. Check it.") from None


def inside(name: str, origin: str) -> str:
    """A job's folder `name`, refused if the sweep would not find it there. `origin` is where the name came from."""
    if Path(name).anchor or not Path(name).parts or any(part.startswith(".") for part in Path(name).parts):
        raise UserError(f"{origin} puts a job at '{name}'. Name a folder inside the sweep's, with no leading dot.")
    return name


def claim_sweep(master: DictConfig, jobs: dict[str, Recipe] | None = None) -> Path:
    """Take the folder that `hydra.sweep.dir` names, and note in it the `jobs` that `make_folders` is to make."""
    check_launcher(master)
    refuse_parts_of_this_process(master, (recipe.config for recipe in (jobs or {}).values()))
    folder = claim_output(master, "sweep")
    if jobs:
        write_text(folder / PLAN, json.dumps(portable({name: vars(recipe) for name, recipe in jobs.items()}, folder)))
    write_yaml(folder / OVERRIDES, portable([*typed(master, "task"), *typed(master, "hydra")], folder))
    return folder


def make_folders(sweep: Path) -> None:
    """Give a folder to each planned job that has none yet."""
    if (sweep / PLAN).exists():
        refuse_edits(sweep)
        jobs = _read_plan(sweep)
        planner = Planner(sweep)
        with activity("Making the jobs' folders", len(jobs)) as advance:
            for folder, recipe in jobs.items():
                make_folder(folder, recipe, planner)
                advance()
        (sweep / PLAN).unlink(missing_ok=True)


@contextmanager
def making_folders(sweep: Path, jobs: dict[str, Recipe]) -> Iterator[Iterator[Path]]:
    """Gives each job's folder once it is made. A large sweep's later ones are made while its first jobs run."""

    def drop_plan(made: list[Future[Path]]) -> None:
        if not any(future.exception() for future in made):
            (sweep / PLAN).unlink(missing_ok=True)

    planner = Planner(sweep)
    folders = [(sweep / name, recipe, planner) for name, recipe in jobs.items()]
    first = [make_folder(*job) for job in folders[:_MADE_FIRST]]
    maker = ThreadPoolExecutor(1)
    try:
        later = [maker.submit(make_folder, *job) for job in folders[_MADE_FIRST:]]
        maker.submit(drop_plan, later)
        yield chain(first, (made.result() for made in later))
        maker.shutdown()
    finally:
        maker.shutdown(cancel_futures=True)


def refuse_edits(sweep: Path) -> None:
    """Refuse to add jobs to a sweep if its parts' code has changed since its earlier jobs."""
    occasion = object()
    for run in filter(can_be_built, map(Run, find_runs(sweep))):
        with one_experiment():
            going_on(run, Survey(run.lab, occasion))


def can_be_built(run: Run) -> bool:
    """False for a job that failed for its config, as one that a sweeper made up may."""
    try:
        return run.status != "failed" or bool(run.lab)
    except UserError:
        return False


def _read_plan(sweep: Path) -> dict[Path, Recipe]:
    try:
        plan = anchored_at(json.loads((sweep / PLAN).read_text("utf-8-sig")), sweep)
        return {sweep / inside(name, str(sweep / PLAN)): Recipe(**recipe) for name, recipe in plan.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"Cannot read {sweep / PLAN}: {error}. Start the sweep again in a new folder.") from None


def make_folder(folder: Path, recipe: Recipe, planner: Planner) -> Path:
    """Make one job's folder, or finish making it. Returns it."""
    if not (folder / CONFIG).exists():
        (folder / CONFIG).parent.mkdir(parents=True, exist_ok=True)
        planner.write(folder, recipe)
    return folder
