"""The names under which the study's numbers are recorded and stored. Those of a feeling are `NAME.FEELING`."""

from enum import StrEnum

# What a step must record for `analysis.episode_statistics`. A learner hands over these and more, as `agentlab.TRACE`.
FEELINGS_BEFORE, FEELINGS_AFTER, OUTPUTS = RECORDED = ("feelings_before", "feelings", "outputs")

# In test.npz, beside the names of `PerFeeling`.
BEST_RATES, BEST_RETURN = "best_rates", "best_return"
PAPERS_DATA = "papers_data"  # whether the pool is MNIST, split and mislabelled as in the paper


class PerFeeling(StrEnum):
    """A quantity that each feeling has."""

    # In history.npz, as (episode, agent).
    RHO = "rho"  # in training episodes; test.npz has each agent's share in that of the last ones
    CHANGE = "change"
    RISES = "rises"
    FALLS = "falls"
    STAYS = "stays"
    # In test.npz, with a row for each agent.
    RHO_TEST = "rho_test"  # in test episodes
    SLOPE = "slope"
    POLICY = "policy"

    def of(self, feeling: str) -> str:
        """The array's name."""
        return f"{self}.{feeling}"
