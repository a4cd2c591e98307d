"""Some of the blocks of a piece of work, to be lived by themselves."""

from dataclasses import replace

from agentlab.engine.driver import LIVE
from agentlab.engine.engine import Engine
from agentlab.engine.work import BY_BLOCK, Work
from agentlab.support.arrays import Array


def portion(work: Work, blocks: range) -> Work:
    """Its arrays are views of the whole's, with only the rows of weights that it uses."""
    own, (first, last) = slice(blocks.start, blocks.stop), work.owner_of[[blocks[0], blocks[-1]]]
    arrays = {name: getattr(work, name)[own] for name in BY_BLOCK}
    return replace(work, owner_of=work.owner_of[own] - first, weights=work.weights[first : last + 1], **arrays)


def live_through(engine: Engine, work: Work, cursor: Array | None = None) -> None:
    """Live every life to its end, in this thread. Threads that share a `cursor` share out the blocks."""
    frames = engine.backend.frames(1)
    try:
        engine.backend.bind(work, frames, cursor, LIVE)(LIVE, range(engine.assembly.options.lifetime))
    finally:
        frames.close()
