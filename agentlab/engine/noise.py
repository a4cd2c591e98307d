"""The noise with which a policy gradient explores, and which a champion may keep. It is in the language of parts."""

import numpy as np

# An output is read as a logit only this far from 0 and 1, where float32 still tells logits apart.
EDGE = 1e-6


def with_noise(output: float, noise: float, is_choice: bool) -> tuple[float, float, float]:
    """A controller's output with noise on its logit. Returns the logit, the logit with noise, and the new output.

    The noise is normal, with the standard deviation `noise`. For an option of a choice it is Gumbel's, with that scale,
    so that at a scale of 1 the largest output is a draw from the softmax of the logits.
    """
    inside = np.clip(output, EDGE, 1 - EDGE)
    logit = np.log(inside / (1 - inside))
    drawn = logit + noise * (-np.log(-np.log(np.random.random())) if is_choice else np.random.normal())
    return logit, drawn, 1 / (1 + np.exp(-drawn))
