"""The sections that fits add to a report."""

from collections.abc import Sequence

from agentlab.report import Group, Section
from agentlab_fit.reporting.comparison import comparisons
from agentlab_fit.reporting.fits import fits_in, section

_MOST_SHOWN = 8


def sections(groups: Sequence[Group]) -> list[Section]:
    """The comparison of the models, and then the first few fits, each on its own."""
    fits = fits_in(groups)
    read = [fit.record["read"] for fit in fits]
    own = (section(fit, len(fits) > 1, read[at] not in read[:at]) for at, fit in enumerate(fits[:_MOST_SHOWN]))
    return [*comparisons(fits), *own]
