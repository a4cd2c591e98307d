"""A fit as a run: its steps and checkpoints, and the fitted people as agents."""

from pathlib import Path

import numpy as np

from agentlab import Array, Arrays, Champions, Identities, Lab, Training, UserError, named_under
from agentlab_fit.findings import Findings
from agentlab_fit.model import Model
from agentlab_fit.posterior import write_posterior


class Fitting(Training):
    """With nothing in `fit` it has no steps, and only scores the agents that it is given."""

    def __init__(self, lab: Lab, initial: Array | None) -> None:
        self._lab, self._initial, self._saved = lab, initial, Arrays()
        self._model: Model | None = None

    @property
    def model(self) -> Model:
        """It is built late, since a resumed run has its agents from the checkpoint."""
        if self._model is None:
            self._model = model = Model(self._lab, self._initial)
            if self._lab.settings.fit:
                model.refuse_what_has_no_likelihood()
                self.estimation = model.estimation(model.learner)
                self.estimation.restore(self._saved)
        return self._model

    def step(self, index: int) -> dict[str, float]:
        people = self.model.people
        self.estimation.step(index)
        heights = self.estimation.log_likelihoods(index)
        if not np.isfinite(heights).all():
            raise UserError(self._why_impossible(people.names[int(np.argmin(np.isfinite(heights)))]))
        if self.estimation.stages[index][0] == "alone" and len(heights) == len(people):
            self.model.refuse_perfect_fits(self.estimation.people["maximum.estimate"])
        return {"best": heights.max(), "mean": heights.mean()}

    def _why_impossible(self, name: str) -> str:
        if failure := self.model.likelihood.failure:
            return f"The model fails on the trials of {name}, whatever its settings. {failure[0]}"
        return (
            f"The model gives the trials of {name} no chance, whatever its settings: a choice has the chance 0, or a "
            "chance or a rating is NaN. Leave every option some chance, and check the coding of the columns."
        )

    def state(self) -> Arrays:
        agents = self.model.agents
        state = {"weights": np.asarray(agents)}
        if isinstance(agents, Champions) and agents.identities:
            state |= {f"given.{name}": values for name, values in agents.identities.as_arrays().items()}
        fitted = self.estimation.state() if self._lab.settings.fit else {}
        return state | {f"fit.{name}": values for name, values in fitted.items()}

    def restore(self, state: Arrays) -> None:
        who = Identities.from_arrays(named_under("given.", state))
        self._initial = Champions.of(state["weights"], who) if who else state["weights"]
        self._saved = named_under("fit.", state)

    def _settings(self) -> Arrays:
        """Before the last step, those of maximum likelihood for as many people as have them."""
        model = self.model
        if not self._lab.settings.fit:
            return model.held
        found = self.estimation.people
        return model.settings(found.get("estimate", found["maximum.estimate"]))

    def champions(self) -> Array:
        """A life has one value of a setting, so one with conditions also has its mean over a person's rows."""
        people, settings = self.model.people, self._settings()
        for key, column in self._lab.settings.data.by.items():
            levels, codes = people.conditions[column]
            names = [f"{key}[{column}={level}]" for level in levels]
            if names[0] in settings:
                by_row = np.array([settings[name] for name in names])[codes, people.person]
                settings = settings | {key: people.total(by_row) / np.bincount(people.person)}
        numbers = np.arange(len(people))
        who = Identities(self._lab.seed, numbers, 0 * numbers, settings=settings, names=np.array(people.names))
        return Champions.of(self.model.agents, who)

    def findings(self) -> tuple[dict[str, object], Arrays]:
        if not self._lab.settings.fit:
            try:
                self.model.refuse_what_has_no_likelihood()
            except UserError as error:
                return {"notes": [f"These agents were simulated, but not scored on the people's trials. {error}"]}, {}
        found = Findings(self.model, self._settings(), self.estimation if self._lab.settings.fit else None)
        return found.entries(), found.arrays()

    def write_posterior(self, path: Path) -> None:
        if self._lab.settings.fit and self.estimation.chains:
            write_posterior(self.model, self.estimation, path)
