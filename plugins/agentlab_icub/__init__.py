"""The fear study of Pacella, Ponticorvo, Gigliotta and Miglino (2017)."""

from collections.abc import Sequence
from pathlib import Path

from agentlab import Array, Lab, Part, Run, Table, Wiring, hookimpl
from agentlab.report import Group, Reproduction, Section
from agentlab_icub import behaviour, outcomes
from agentlab_icub.board import Board
from agentlab_icub.body import ICub
from agentlab_icub.claims import FEAR
from agentlab_icub.evorobot import read_genomes
from agentlab_icub.painter import BoardPainter
from agentlab_icub.sensations import Sensations


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Board, ICub, Sensations]


@hookimpl
def agentlab_read_weights(path: Path, wiring: Wiring) -> Array | None:
    return read_genomes(path, wiring) if path.suffix.lower() == ".gen" else None


@hookimpl
def agentlab_reproductions() -> list[Reproduction]:
    return [FEAR]


@hookimpl
def agentlab_result_table(run: Run) -> Table | None:
    return outcomes.closing_table(run) if run.config["environment"]["name"] == Board.option else None


@hookimpl
def agentlab_result_meanings(run: Run) -> dict[str, str]:
    return outcomes.MEANINGS if run.config["environment"]["name"] == Board.option else {}


@hookimpl
def agentlab_report_sections(groups: Sequence[Group]) -> list[Section]:
    groups = [group for group in groups if group.config["environment"]["name"] == Board.option]
    if not groups:
        return []
    compared = [*outcomes.comparisons(groups), outcomes.test_counts(groups), outcomes.strategies(groups)]
    return [*compared, behaviour.timing(groups), behaviour.inside(groups)]


@hookimpl
def agentlab_painter(lab: Lab) -> BoardPainter | None:
    board, body = lab.environment, lab.body
    return BoardPainter(board, body) if isinstance(board, Board) and isinstance(body, ICub) else None
