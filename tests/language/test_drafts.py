"""First drafts of common models compile, and give what Python gives."""

import numpy as np
import pytest

import agentlab
from drafts import DRAFTS


@pytest.mark.parametrize("draft", DRAFTS)
def test_a_first_draft_compiles_and_agrees_with_python(draft):
    agentlab.register(draft)
    compiled, plain = (
        agentlab.compose(draft.title(), "controller.hidden=1", f"engine={each}") for each in ("auto", "python")
    )
    assert compiled.ways[0] == {"part": draft.title(), "way": "lanes", "reason": ""}
    weights = np.zeros((1, compiled.wiring.weight_count))
    returns = compiled.test(weights, 8).fitness
    np.testing.assert_allclose(returns, plain.test(weights, 8).fitness, 1e-9)
    assert len(np.unique(returns)) > 1
