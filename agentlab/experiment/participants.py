"""Which of an experiment's channels people's data can fill, and the people that its config names."""

import json
from functools import lru_cache

from agentlab.config.settings import RunSettings
from agentlab.engine.areas import defines
from agentlab.engine.roster import Roster
from agentlab.engine.uses import uses_of
from agentlab.model.channels import Channel, Choice, Rating
from agentlab.model.learning import Learner
from agentlab.people.columns import Wanted
from agentlab.people.files import as_list, find_files
from agentlab.people.people import People
from agentlab.people.reading import read_people
from agentlab.people.settings import DataSettings
from agentlab.support.arrays import Arrays, named_under
from agentlab.support.errors import UserError

KEPT = "own.people."
OUTCOMES = ("reward", "correct", "wrong", "confidence")
WORLD_METHODS = ("birth", "reset", "present", "respond", "learn")
# The column of a choice among outputs that stand for no `Choice` of the task's.
BARE_CHOICE = "choice"
_LARGEST_FILLED = 1024


def world_writes(roster: Roster, name: str, is_array: bool = False) -> list[str]:
    """The methods of the environment that may write a name."""
    methods = (method for method in WORLD_METHODS if defines(roster.environment, method))
    return [method for method in methods if uses_of(roster.environment, method).may_write(name, is_array)]


def wanted_by(roster: Roster, data: DataSettings) -> list[Wanted]:
    """The environment's channels and outcomes, the choice, and the ratings."""
    wiring, wanted = roster.agents[0].wiring, list[Wanted]()
    chooses = uses_of(roster.agents[0].members[-2].part, "act").may_read("choose")
    for each in (each for each in roster.world.declared if isinstance(each, Channel) and each.rows <= _LARGEST_FILLED):
        if isinstance(each, Choice):
            wanted.append(Wanted(each.name, each.name, "choice", 0, each.high, each.options, chooses))
        else:
            limits = each.low, each.high, getattr(each, "levels", 0)
            wanted += [Wanted(label, each.name, "world", *limits) for label in each.labels]
    if chooses and not any(wiring.of(Choice)):
        wanted.append(Wanted(BARE_CHOICE, BARE_CHOICE, "choice", 0, len(wiring.outputs) - 1, len(wiring.outputs), True))
    # Files often have a column called correct or confidence that the task knows nothing of.
    outcomes = (name for name in OUTCOMES if name == "reward" or name in data.columns or world_writes(roster, name))
    wanted += [Wanted(name, name) for name in outcomes if name not in {each.label for each in wanted}]
    return wanted + [Wanted(each.name, each.name, "rating", each.low, each.high) for each in wiring.of(Rating)]


def find_people(roster: Roster, settings: RunSettings, learner: Learner, kept: Arrays) -> People | None:
    """A run keeps the columns that it used, and so never needs the files again."""
    data = settings.data
    if not learner.fits_people:
        if settings.fit or data.file:
            raise UserError(f"{learner.title()} fits no people. Add learner=fit, or leave fit and data.file out.")
        return None
    if roster.players:
        raise UserError(
            "A fit replays one person at a time. Give the others' moves as columns of a task for one agent."
        )
    if arrays := named_under(KEPT, kept):
        return People.from_arrays(arrays)
    versions = tuple((file, (own := file.stat()).st_mtime_ns, own.st_size) for file in find_files(as_list(data.file)))
    return _read(data.model_dump_json(), tuple(wanted_by(roster, data)), versions)


def kept_of(people: People | None) -> Arrays:
    return {KEPT + name: values for name, values in people.as_arrays().items()} if people else {}


@lru_cache(2)
def _read(data: str, wanted: tuple[Wanted, ...], versions: object) -> People:
    """An experiment is built several times on its way to a run."""
    return read_people(DataSettings.model_validate(json.loads(data)), wanted)
