"""How people's settings are estimated."""

from typing import Literal

from pydantic import BaseModel, Field

# People are fitted alone in batches of this many, between which a run can stop.
BATCH = 4096


class Method(BaseModel):
    """The keys of `learner=fit` that the estimators read.

    The methods build on one another. Each starts with maximum likelihood, and MCMC goes on from EM.
    """

    method: Literal["mle", "map", "em", "mcmc"] = Field(
        "em", description="each person alone, without or with a prior; or as one of a group, by EM or by MCMC"
    )
    starts: int = Field(8, ge=1, le=1000, description="for each person; three times as many more where they disagree")
    rounds: int = Field(20, ge=1, le=1000, description="of EM at most; it stops changing when it has settled")
    samples: int = Field(1024, ge=64, le=65_536, description="of each person's settings, in a round of EM")
    chains: int = Field(4, ge=2, le=64, description="of MCMC")
    warmup: int = Field(400, ge=50, le=100_000, description="draws that tune each chain")
    draws: int = Field(1000, ge=50, le=100_000, description="draws kept of each chain")
    accept: float = Field(0.85, gt=0.5, lt=1, description="the acceptance rate that the sampler aims for")

    @property
    def hierarchical(self) -> bool:
        return self.method in ("em", "mcmc")

    def stages(self, people: int) -> list[tuple[str, int]]:
        """What each step of the fit does, and its number among those of its kind."""
        counts = {"alone": -(-people // BATCH)}
        if self.hierarchical:
            counts |= {"round": self.rounds, "integrate": 1}
            counts |= {"chain": self.chains, "gather": 1} if self.method == "mcmc" else {"summarise": 1}
        return [(stage, number) for stage, count in counts.items() for number in range(count)]
