"""What a finished fit leaves in its folder, so that a report needs neither the model's code nor the people's files."""

import math
from functools import cached_property

import numpy as np

from agentlab import Array, Arrays, People, Simulation
from agentlab_fit import notes
from agentlab_fit.curves import curves, examples, strange_values
from agentlab_fit.estimating.estimation import Estimation
from agentlab_fit.model import Model
from agentlab_fit.posterior import diagnose
from agentlab_fit.summaries import contrasts, typical_values

_MOST_STUDIES, _MOST_SIMULATED, _ROWS_SIMULATED = 20, 1000, 500_000


class Findings:
    """`estimation` is None where the settings were given, and are only scored."""

    def __init__(self, model: Model, settings: Arrays, estimation: Estimation | None) -> None:
        self.model, self.settings, self.estimation, self.people = model, settings, estimation, model.people
        self.tallies = model.traces.tallies(settings)
        self.scored = {label: rows for label in model.traces.scored if (rows := self.tallies[f"scored.{label}"]).any()}
        self.sampling: dict[str, float]
        self.looic: Array | None
        self.sampling, self.looic = diagnose(model, estimation) if estimation and estimation.chains else ({}, None)

    @cached_property
    def by_person(self) -> Arrays:
        """The columns of agents.csv, apart from the settings."""
        people, scores = (
            self.people,
            [np.where(rows, self.tallies[f"score.{label}"], 0) for label, rows in self.scored.items()],
        )
        count = people.total(np.sum([*self.scored.values()], axis=0))
        columns = {"log_likelihood": people.total(np.sum(scores, axis=0)), "chance_log_likelihood": self._by_chance()}
        columns |= {"trials": np.bincount(people.person), "missed": people.total(people.missed), "observations": count}
        columns |= {
            f"r2.{label}": 1 - self._squares(label, True) / self._squares(label, False) for label in self._ratings
        }
        if not self.estimation:
            return columns
        found, size = self.estimation.people, len(self.model.likelihood.names)
        best = found["maximum.log_likelihood"]
        columns |= {"max_log_likelihood": best, "aic": 2 * size - 2 * best}
        columns |= {"bic": size * np.log(np.maximum(count, 1)) - 2 * best, "held_out": found["held_out"]}
        columns |= {"evidence": found["evidence"]} if "evidence" in found else {}
        columns |= {} if self.looic is None else {"looic": self.looic}
        return columns | {"agreeing_starts": found["maximum.agreeing_starts"]}

    @property
    def _ratings(self) -> list[str]:
        return [label for label in self.scored if label not in self.people.choices]

    def _squares(self, label: str, of_the_model: bool) -> Array:
        """Each person's sum of squared errors: of the model, or of their own mean rating."""
        people, rows = self.people, self.scored[label]
        given = np.where(rows, people.values[label], 0)
        with np.errstate(invalid="ignore"):
            mean = (people.total(given) / people.total(rows))[people.person]
        total = people.total(
            np.where(rows, given - (self.tallies[f"expected.{label}"] if of_the_model else mean), 0) ** 2
        )
        return np.where(total > 1e-20, total, 0 if of_the_model else np.nan)

    def _by_chance(self) -> Array:
        """The log-likelihood of choosing at random, and of rating around one's own mean."""
        total, wiring = np.zeros(len(self.people)), self.model.lab.wiring
        for label, rows in self.scored.items():
            count = self.people.total(rows)
            if label in self.people.choices:
                total -= count * math.log(getattr(wiring.channels.get(label), "options", len(wiring.outputs)))
            else:
                variance = self._squares(label, False) / np.maximum(count, 1)
                total -= np.where(count > 0, count / 2 * (np.log(2 * math.pi * variance) + 1), 0)
        return total

    @cached_property
    def at_chance(self) -> Array:
        """Who is not fitted better than by chance, by a likelihood-ratio test at 5%."""
        from scipy.special import chdtri

        columns, size = self.by_person, len(self.model.likelihood.names)
        freedom = max(size - 2 * len(self._ratings), 1)
        gain = columns.get("max_log_likelihood", columns["log_likelihood"]) - columns["chance_log_likelihood"]
        return 2 * gain < (chdtri(freedom, 0.05) if size else 0)

    def arrays(self) -> Arrays:
        about = Arrays()
        for place, name in enumerate(self.model.likelihood.names if self.estimation else ()):
            assert self.estimation
            found = self.estimation.people
            about |= {} if name in self.model.lab.varied else {name: found["estimate"][:, place]}
            about |= {f"{name}.{end}": found[end][:, place] for end in ("low", "high")}
            about |= {f"{name}.{flag}": found[f"maximum.{flag}"][:, place] for flag in ("at_bound", "unidentified")}
        about |= self.by_person | {"at_chance": self.at_chance}
        arrays = {f"about.{name}": values for name, values in about.items()}
        arrays |= {"group": self.people.groups.texts()} if self.model.lab.settings.data.group else {}
        arrays |= curves(self.model.lab.wiring, self.people, self._simulated)
        for label in self._ratings:
            arrays |= examples(self.people, label, self.tallies[f"expected.{label}"], self.by_person[f"r2.{label}"])
        return arrays

    @cached_property
    def _simulated(self) -> list[People]:
        some = self.people.first(_MOST_SIMULATED)
        simulate = Simulation(self.model.lab, some, self.model.agents)
        studies = min(max(_ROWS_SIMULATED // len(some.person), 1), _MOST_STUDIES)
        return [simulate(self.settings, stream) for stream in range(studies)]

    def entries(self) -> dict[str, object]:
        model, columns, estimation = self.model, self.by_person, self.estimation
        totals = {
            name: float(columns[name].sum())
            for name in ("log_likelihood", "aic", "bic", "evidence", "held_out", "looic")
            if name in columns
        }
        scored = [np.where(rows, self.people.values[label], np.nan) for label, rows in self.scored.items()]
        summary = self.people.summary()
        fit = {
            "data": self.people.digest(scored),
            "read": {"title": summary.title, "rows": summary.rows},
            "scored": [self.people.headers[label] for label in self.scored],
            "parameters": model.likelihood.names,
            "totals": totals,
            "sampling": self.sampling,
            "typical": typical_values(model, estimation) if estimation else [],
            "contrasts": contrasts(model, estimation) if estimation else [],
        }
        said = notes.about_the_model(model, self.scored) + strange_values(
            self.people.first(_MOST_SIMULATED), self._simulated[0], model.traces.scored
        )
        said += notes.about_the_estimates(model, estimation, self.sampling) if estimation else []
        said += notes.about_chance(model, self.at_chance)
        score = totals.get("held_out", totals["log_likelihood"])
        return {"score": score, "test": {"log_likelihood": totals["log_likelihood"]}, "fit": fit, "notes": said}
