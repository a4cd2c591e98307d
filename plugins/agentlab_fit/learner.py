"""The learner's config keys, and what it refuses before any work."""

from importlib.util import find_spec

import numpy as np
from pydantic import Field

from agentlab import Array, Evaluator, Lab, Learner, Training, UserError
from agentlab_fit.method import Method

_MOST_PARAMETERS = 64


class Fit(Learner, Method):
    """Estimates each person's value of the settings in `fit`, from their trials in `data.file`."""

    option = "fit"
    unit = "stage"
    searches = False
    fits_people = True

    priors: dict[str, dict[str, list[float]]] = Field(
        {}, description="as {KEY:{DISTRIBUTION:[NUMBERS]}} from scipy.stats: of a person, or of a group's median"
    )
    bounds: dict[str, tuple[float | None, float | None]] = Field(
        {}, description="narrower ones than a setting's own, as {KEY:[LOW,HIGH]}"
    )
    spread: float | None = Field(
        None, gt=0, description="scale of the half-normal prior of a group's deviations; null for each prior's own"
    )

    @property
    def length_key(self) -> None:
        return None

    def length(self, lab: Evaluator) -> int:
        return len(self.stages(lab.agents)) if _whole(lab).settings.fit else 0

    def check(self, lab: Evaluator) -> None:
        from agentlab_fit.limits import limits_of

        lab = _whole(lab)
        keys, by = lab.settings.fit, lab.settings.data.by
        assert lab.people
        if sum(len(lab.people.conditions[by[key]].levels) if key in by else 1 for key in keys) > _MOST_PARAMETERS:
            raise UserError(
                f"A fit estimates up to {_MOST_PARAMETERS} numbers for each person, counting each condition of "
                "data.by. Hold some settings, or use a column with fewer conditions."
            )
        for key in (key for key in by if keys and key not in lab.varied and not lab.has_init):
            raise UserError(f"data.by names {key}, which is not fitted. Add it to fit, or leave it out.")
        if lab.genes:
            raise UserError("learner=fit evolves nothing. Name the settings in fit, and leave evolve out.")
        if np.isnan(lab.origin).any() and not lab.has_init:
            raise UserError(
                "learner=fit estimates settings, not weights, and this agent has weights. Choose a controller that "
                "calls tick.choose, such as controller=tabular, or give trained weights with init=RUN."
            )
        if self.method == "mcmc" and lab.settings.fit and not (find_spec("nutpie") and find_spec("arviz")):
            raise UserError("learner.method=mcmc needs a sampler. Run: pip install 'agentlab-affect[mcmc]'")
        for key in (*lab.settings.fit, *self.priors, *self.bounds, *lab.settings.data.by):
            limits_of(key, lab, self.bounds, self.priors)

    def memory(self, lab: Evaluator) -> int:
        size = len(_whole(lab).settings.fit) + 1
        draws = 3 * self.chains * self.draws * size * (self.method == "mcmc")
        return 8 * lab.agents * (draws + 8 * size**2)

    def prepare(self, lab: Evaluator) -> None:
        from agentlab_fit.model import Model

        if not lab.has_init:  # What `init` gives is known only at the start.
            (model := Model(_whole(lab), None)).refuse_what_has_no_likelihood()
            model.likelihood.prepare()

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        from agentlab_fit.training import Fitting

        return Fitting(_whole(lab), initial)


def _whole(lab: Evaluator) -> Lab:
    assert isinstance(lab, Lab)
    return lab
