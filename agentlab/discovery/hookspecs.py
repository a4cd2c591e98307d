"""Everything that a plugin can offer. Each hook is optional."""

from collections.abc import Sequence
from pathlib import Path

import pluggy

from agentlab.model.parts import Part
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array
from agentlab.support.tables import Table

hookspec = pluggy.HookspecMarker("agentlab")
hookimpl = pluggy.HookimplMarker("agentlab")


@hookspec
def agentlab_parts() -> Sequence[type[Part]]:
    """The parts that become config options."""


@hookspec
def agentlab_config_folder() -> Path:
    """A folder of YAML config groups, such as `experiment/`."""


@hookspec(firstresult=True)
def agentlab_read_weights(path: Path, wiring: Wiring) -> Array | None:
    """Rows of weights from a file given as `init=`, or None for a format that is not yours."""


@hookspec(firstresult=True)
def agentlab_result_table(run: object) -> Table | None:
    """The table that closes a run, in place of the general one."""


@hookspec
def agentlab_report_sections(groups: Sequence[object]) -> Sequence[object]:
    """Sections for the report. A group holds finished runs that differ only in their seed."""


@hookspec
def agentlab_report_opening(groups: Sequence[object]) -> Sequence[object]:
    """Sections that come first in the report, and whose tables and paragraphs the command prints."""


@hookspec(firstresult=True)
def agentlab_recovery(runs: Sequence[object], repeats: int) -> Sequence[object] | None:
    """The sections of `agentlab recover` for some finished fits, or None if they are not yours."""


@hookspec(firstresult=True)
def agentlab_read_table(path: Path) -> object:
    """A DataFrame with a row for each trial, from a file in `data.file`; None for a format that is not yours."""


@hookspec
def agentlab_result_meanings(run: object) -> dict[str, str]:
    """A few words on each of the run's results whose name does not explain it. Reports give them with the answer."""


@hookspec(firstresult=True)
def agentlab_painter(lab: object) -> object:
    """How `agentlab replay` draws this experiment, in place of the environment's `draw`; None if it is not yours.

    Return an object with the same `draw(tick, canvas)`, or an `agentlab.report.Painter`, which makes whole images.
    """


@hookspec
def agentlab_reproductions() -> Sequence[object]:
    """Published studies for `agentlab reproduce`."""
