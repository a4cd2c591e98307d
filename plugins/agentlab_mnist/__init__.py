"""The exploration study of Assunção, Castelo-Branco and Menezes (2023)."""

from collections.abc import Sequence

from agentlab import Part, Run, Table, hookimpl
from agentlab.report import Group, Reproduction, Section
from agentlab_mnist.claims import EXPLORATION, closing_table
from agentlab_mnist.environment import Mislabelled
from agentlab_mnist.tasks import Digits, FashionMnist, Mnist, OwnImages


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    """The environment, and the data sets of the group `task`."""
    return [Mislabelled, Mnist, FashionMnist, Digits, OwnImages]


@hookimpl
def agentlab_result_table(run: Run) -> Table | None:
    """The study's own closing table, for its runs."""
    return closing_table(run) if run.config["environment"]["name"] == Mislabelled.option else None


@hookimpl
def agentlab_report_sections(groups: Sequence[Group]) -> list[Section]:
    """The counterparts of the paper's figures."""
    from agentlab_mnist.figures import sections

    return sections([group for group in groups if group.config["environment"]["name"] == Mislabelled.option])


@hookimpl
def agentlab_reproductions() -> list[Reproduction]:
    """What `agentlab reproduce exploration` runs."""
    return [EXPLORATION]
