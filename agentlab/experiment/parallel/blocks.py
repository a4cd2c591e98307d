"""Some of the blocks of a piece of work, to be lived by themselves."""

from dataclasses import replace

from agentlab.engine.driver import LIVE
from agentlab.engine.engine import Engine
from agentlab.engine.work import Work
from agentlab.support.arrays import Array


def portion(work: Work, blocks: range) -> Work:
    """Its results are a view of the whole's."""
    own = slice(blocks.start, blocks.stop)
    arrays = {name: getattr(work, name)[own] for name in ("headers", "keys", "owner_of", "results")}
    return replace(work, objects={}, own_parts={}, **arrays)


def live_through(engine: Engine, work: Work, cursor: Array | None = None) -> None:
    """Live every life to its end, in this thread. Threads that share a `cursor` share out the blocks."""
    try:
        engine.driver(work, engine.frames(1), cursor, LIVE)(LIVE, range(engine.assembly.options.lifetime))
    finally:
        work.close()
