"""`learner=fit`: estimates the settings of any model from the choices and ratings of people."""

from collections.abc import Sequence

from agentlab import Part, Run, Table, hookimpl
from agentlab.report import Group, Section
from agentlab_fit.learner import Fit


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Fit]


@hookimpl
def agentlab_result_table(run: Run) -> Table | None:
    from agentlab_fit.reporting.fits import Fitted, settings_table

    return settings_table(Fitted(run)) if run.config.get("fit") and "fit" in run.result else None


@hookimpl
def agentlab_report_opening(groups: Sequence[Group]) -> list[Section]:
    from agentlab_fit.reporting import sections

    return sections(groups)


@hookimpl
def agentlab_recovery(runs: Sequence[Run], repeats: int) -> list[Section]:
    from agentlab_fit.reporting.recovery import recover

    return recover(runs, repeats)
