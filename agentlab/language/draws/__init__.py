"""`np.random.*` and `random.*` as a part gets them: from its keyed stream.

These functions are in the language of parts themselves, so Python runs and the compiler reads the same lines. How many
numbers each takes from the stream, and in what order, decides the trials of stored runs, and so must not change.
"""

from agentlab.language.draws import continuous, discrete
from agentlab.language.draws.stream import GENERATORS, KEYED, REMEDY, cannot_be_keyed, running, unit

__all__ = ["GENERATORS", "KEYED", "REMEDY", "cannot_be_keyed", "continuous", "discrete", "running", "unit"]
