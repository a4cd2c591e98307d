"""Reads a run folder. Reading never executes anything from it."""

import copy
import json
import math
import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentlab.config.paths import anchored_at, as_path
from agentlab.config.plain_values import refuse_code, unescaped
from agentlab.config.schema import Config, flatten, with_values
from agentlab.discovery.registry import NoSuchPart
from agentlab.experiment.lab import Lab
from agentlab.experiment.policy import Policy
from agentlab.experiment.weight_files import identify, read_champions
from agentlab.runs.provenance.data import path_settings
from agentlab.runs.provenance.machines import differences
from agentlab.runs.provenance.record import FORMAT, Provenance, digest
from agentlab.runs.provenance.survey import Survey, changes, differing_keys
from agentlab.runs.store import checkpoint, migration, sources
from agentlab.runs.store.layout import CHOICES, CONFIG, KEPT, LEASE, METRICS, OVERRIDES, PROVENANCE, SCAN, find_runs
from agentlab.runs.store.metrics import read_metrics
from agentlab.runs.store.reading import read_provenance, read_result, vetted_choices, vetted_config
from agentlab.runs.store.records import read_plain, unreadable
from agentlab.runs.store.results import CHAMPION, HISTORY, RESULT, TEST, located
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays
from agentlab.support.locks import is_held

if TYPE_CHECKING:
    from pandas import DataFrame


class Run:
    """A run folder as it stood when it was opened.

    `config` is the experiment as plain values, `overrides` what was typed, `choices` the option taken in each group,
    and `result` the content of result.json. A folder from an earlier version is given in today's terms. Paths
    are absolute, and `config` differs from `stored_config` only where data was found in another place.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = as_path(folder)
        if not (path := self.folder / CONFIG).is_file():
            hint = "Name one run inside it." if find_runs(self.folder) else "Check the path."
            raise UserError(f"{self.folder} is not a run folder. {hint}")
        self.result: dict[str, Any] = read_result(located(self.folder, RESULT))
        written = read_plain(path, dict)
        refuse_code(written, str(path))
        self.stored_config = vetted_config(anchored_at(unescaped(written, str(path)), self.folder), path)
        self.tracker: Config | None = self.stored_config.pop("tracker", None)
        self.overrides = anchored_at(list(map(str, read_plain(self.folder / OVERRIDES, list))), self.folder)
        self.choices = vetted_choices(self.folder / CHOICES)
        self.result = migration.upgraded_result(self.result, self.stored_config)
        self.config: Config = self.stored_config
        self.undisputed: set[str] = set()  # the opened files that `open_runs` found to be the same in all its runs
        if missing := self.missing_data:
            values, contents = dict(flatten(self.config)), self._recorded_files
            found = {key: sources.find_moved(self.folder, values[key], contents.get(key)) for key in missing}
            self.config = with_values(self.config, found)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, status={self.status!r})"

    def with_latest_results(self) -> "Run":
        """The same as opening the folder again, for the process that has just finished the run."""
        latest = copy.copy(self)
        for name in vars(self).keys() & vars(Run).keys():  # the cached properties
            delattr(latest, name)
        latest.result = read_result(located(self.folder, RESULT))
        return latest

    @property
    def status(self) -> str:
        """As in result.json, except `pending` before the start, and `interrupted` if its process is gone."""
        status = str(self.result.get("status", "pending"))
        return "interrupted" if status == "running" and not is_held(self.folder / LEASE) else status

    @property
    def format(self) -> int:
        """The format in which its results were written: 1 by agentlab 0.1, 2 by 0.2, and 3 since."""
        return int((self.result.get("extends") or self.result).get("format", FORMAT))

    @property
    def score(self) -> float | None:
        """The task's own return on validation trials. None before the first test; NaN if format 1 did not keep it."""
        score = self.result.get("score")
        return self._undefined("score") if score is None and "test" in self.result else score

    @property
    def merit(self) -> float | None:
        """What ranks the seeds of one experiment: `score`, or where format 1 kept only that, the shaped score."""
        return self.result.get("shaped_score", self.score)

    @property
    def test(self) -> dict[str, float]:
        """Means over the test, by name; NaN where one is undefined."""
        return {
            key: self._undefined(f"test.{key}") if value is None else value
            for key, value in self.result.get("test", {}).items()
        }

    def _undefined(self, key: str) -> float:
        """JSON has no infinity, so result.json gives its sign apart."""
        return math.inf * self.result.get("infinite", {}).get(key, math.nan)

    @cached_property
    def finished(self) -> "Run | None":
        """The run as it was when it last finished: itself if it is done, and None if it never was."""
        if not (extends := self.result.get("extends")):
            return self if self.status == "done" else None
        earlier = copy.copy(self)
        earlier.result = self.result | {"status": "done", "iterations": extends["iterations"]}
        learner = self.config["learner"] | extends["length"]
        earlier.config = self.config | {"learner": learner, "schedule_length": extends["schedule_length"]}
        vars(earlier).pop("lab", None)
        vars(earlier).update(metrics=self.metrics.head(extends["iterations"]), edited=self.edited, finished=earlier)
        return earlier

    @cached_property
    def metrics(self) -> "DataFrame":
        """metrics.csv: a row for each generation or episode."""
        return read_metrics(self.folder / METRICS)

    @cached_property
    def champions(self) -> Array:
        """The agents that were tested, a row of weights each. Before a first test, the best at the last checkpoint."""
        path = self._result_file(CHAMPION)
        if not path.exists():
            raise UserError(f"{self.folder} has no champion yet. Finish it with `agentlab resume`.")
        try:
            champions = read_champions(path, migration.read_weights)
            if champions.ndim != 2 or champions.dtype.kind != "f" or not len(champions):
                raise ValueError("its weights are not rows of numbers")
        except (LookupError, ValueError, TypeError) as error:
            raise unreadable(path, f"it does not hold a champion ({error})") from None
        return champions

    @cached_property
    def champion_id(self) -> str:
        """A hash of `champions`. It is the `origin` of a run that starts from them."""
        return identify(self.champions)

    @cached_property
    def test_arrays(self) -> Arrays:
        """test.npz: each result of the test, mostly as (champion, trial)."""
        if "test" not in self.result:
            raise UserError(f"{self.folder} has not been tested yet. Finish it with `agentlab resume`.")
        arrays = read_arrays(path := self._result_file(TEST))
        if "fitness" not in arrays or arrays["fitness"].ndim != 2 or arrays["fitness"].dtype.kind != "f":
            raise unreadable(path, "it has no fitness by champion and trial")
        return migration.upgraded_test(arrays, self.format, self.result)

    @cached_property
    def history(self) -> Arrays:
        """history.npz: what the learner kept of its training, as (episode, agent). Empty if it keeps nothing."""
        path = self._result_file(HISTORY)
        return read_arrays(path) if "test" in self.result and path.exists() else {}

    @cached_property
    def kept(self) -> Arrays:
        """kept.npz: what the parts could not be sure to make again, such as a classifier's answers."""
        return read_arrays(self.folder / KEPT) if (self.folder / KEPT).exists() else {}

    @property
    def scan(self) -> Arrays:
        """scan.npz: what `agentlab scan` found. Empty if it was never run."""
        return migration.read_scan(self.folder / SCAN, self.config) if (self.folder / SCAN).exists() else {}

    @property
    def replay_caveat(self) -> str:
        """A sentence if running the test again, with unchanged code, need not give the trials that it reported."""
        return migration.replay_caveat(self.format)

    @property
    def fingerprint_now(self) -> dict[str, str]:
        """The hashes that the run's parts and data files have in this process."""
        now = Survey(self.lab).record(self.config)
        return now.fingerprint | {key: content for key, content in now.files.items() if key not in now.opened}

    @property
    def missing_data(self) -> list[str]:
        """The keys that name files or folders which are not there."""
        gone = {key: paths for key, paths in path_settings(self.config).items() if not all(map(os.path.exists, paths))}
        return [key for key, paths in gone.items() if paths[0].is_absolute() or key in self._recorded_files]

    @property
    def _recorded_files(self) -> dict[str, str]:
        return self.provenance.files if self.provenance else {}

    @cached_property
    def lab(self) -> Lab:
        """The experiment, built from the parts as they are now."""
        if not self.kept and (gone := [key for key in self.missing_data if key in self._recorded_files]):
            raise self._moved(gone[0])
        try:
            return Lab(self.config, kept=self.kept)
        except OverflowError:
            raise unreadable(self.folder / CONFIG, "one of its numbers is too large for its part") from None
        except (UserError, OSError) as error:
            if self.missing_data and not isinstance(error, NoSuchPart):
                raise self._moved(self.missing_data[0]) from None
            if self.provenance and (how := sources.how_to_load(self.folder, self.provenance.code)):
                raise UserError(f"{error.problem if isinstance(error, NoSuchPart) else error} {how}") from None
            raise

    def _moved(self, key: str) -> UserError:
        return UserError(
            f"{key}={dict(flatten(self.config))[key]} is no longer there. "
            f"Say where it is now with `agentlab resume {self.folder} {key}=PATH`."
        )

    def policy(self, agent: int = 0) -> Policy:
        """The champion, or in a cohort the one of that number, as a callable agent for a loop of your own.

        It is refused if the code or the data is no longer what the run was made with.
        """
        if not 0 <= agent < len(self.champions):
            raise UserError(f"There is no agent {agent}. This run's are numbered 0 to {len(self.champions) - 1}.")
        if changed := [*self.changed_parts, *self.edited]:
            raise UserError(
                f"{' and '.join(changed)} changed since {self.folder} was tested, so this would be another agent. "
                "Undo the change, or take the policy of the run that `agentlab.retest` makes of it."
            )
        if self.replay_caveat:
            warnings.warn(self.replay_caveat, stacklevel=2)
        return Policy(self.lab.testing, self.champions[agent : agent + 1])

    @property
    def has_begun(self) -> bool:
        """Whether any of its work is saved."""
        return bool(self.result.get("iterations")) or checkpoint.exists(self.folder)

    @cached_property
    def provenance(self) -> Provenance | None:
        """What the run was planned with. None if that was never written."""
        if (self.folder / PROVENANCE).exists():
            return read_provenance(self.folder, self.has_begun)
        return migration.provenance_of_format_1(self.stored_config, self.result, located(self.folder, CHAMPION))

    @property
    def fingerprint(self) -> dict[str, str]:
        """A hash of each part's code, by its title such as `affect=fear`. Empty for an earlier format."""
        if "test" in self.result or not self.provenance:
            return self.result.get("fingerprint", {})
        return self.provenance.fingerprint

    @property
    def changed_parts(self) -> list[str]:
        """The parts and the data files that are not now what they were, as far as the run has a record of them."""
        then = (self.provenance or Provenance(config={})).model_copy(update={"fingerprint": self.fingerprint})
        return changes(then, Survey(self.lab).record(self.config))

    @cached_property
    def edited(self) -> list[str]:
        """The keys of .hydra/config.yaml that are no longer what the run was made with."""
        if not self.provenance:
            return []
        accepted = filter(None, (self.provenance.config, self.provenance.config_before))
        return min((differing_keys(config, self.stored_config) for config in accepted), key=len)

    @property
    def lineage(self) -> dict[str, str]:
        """Every version of each part, and of each data file, that had a hand in the results.

        It also has `format` if an earlier format had a hand, and `config` if the config was edited.
        """
        if "test" in self.result or not self.provenance:
            lineage = self.result.get("lineage", {})
        else:
            lineage = self.provenance.lineage()
        lineage = {key: versions for key, versions in lineage.items() if key not in self.undisputed}
        if self.edited and self.provenance:
            original = dict(flatten(self.provenance.config))
            lineage["config"] = "edited-" + digest([(key, original.get(key)) for key in self.edited])
        return lineage

    @property
    def pooling_key(self) -> str:
        """Runs whose configs differ only in the seed may be pooled if this is equal too.

        The upgrade of a library leaves it as it is. A change in a part's code does not, whatever brought it about.
        """
        return json.dumps(self.lineage, sort_keys=True)

    @property
    def origin(self) -> str | None:
        """A hash of the agents that `init` gave. None without `init`, or if format 1 has trained them since."""
        return self.provenance.origin if self.provenance else None

    @property
    def source(self) -> dict[str, Any] | None:
        """The `folder`, `format`, `config`, `fingerprint` and `lineage` of the run that trained what `init` gave.

        `before` has the configs of the runs that led up to that one, oldest first.
        """
        return dict(self.provenance.source) if self.provenance and self.provenance.source else None

    @property
    def stretches(self) -> list[dict[str, Any]]:
        """For the start and each resume: the steps done, and the device, CPU, versions and code that did them."""
        return self.result.get("stretches", [])

    @property
    def caveats(self) -> list[str]:
        """What a reader of the results should know about how they were made, as sentences."""
        caveats = list(differences(self.stretches))
        if empty := self.result.get("empty_manipulation"):
            caveats.append(empty)
        caveats += map(str, self.result.get("notes", ()))
        if self.edited:
            caveats.append(f"{CONFIG} was edited after the run was planned, in {', '.join(self.edited)}.")
        if self.provenance and (changed := self.provenance.changed_since_origin):
            caveats.append(f"Since the run that these weights come from, {' and '.join(changed)} changed.")
        if infinite := [key.removeprefix("test.") for key in self.result.get("infinite", {})]:
            caveats.append(f"The mean of {' and '.join(infinite)} is infinite. test.npz has each trial's value.")
        return caveats + migration.caveats(self.format, self.lineage, self.result, (self.folder / KEPT).exists())

    def _result_file(self, name: str) -> Path:
        """Refuses to mix the results that were there at opening with ones that have replaced them."""
        if "test" in self.result and _tested_at(read_result(located(self.folder, RESULT))) != _tested_at(self.result):
            raise UserError(f"{self.folder} has new results since it was opened. Open it again.")
        return located(self.folder, name)


def _tested_at(result: dict[str, Any]) -> int | None:
    return (result.get("extends") or result).get("iterations")
