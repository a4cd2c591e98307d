"""A user's `@property`. It is inlined like a method, so that its draws are keyed and float settings flow through it."""

import random
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from agentlab.language.adapted import adapter
from agentlab.language.attributes import Property
from agentlab.language.context import Context
from agentlab.language.draws import GENERATORS, running
from agentlab.language.facts import Parts, imprint
from agentlab.language.program import Draw, Unsupported, walk
from agentlab.language.values import Value, View, leaves


def read(context: Context, wanted: Property, inline: Callable[[], Value]) -> Value:
    """Python works a property out once instead, if that provably gives what each reading would."""
    builder, outside, fetch_owner = context.builder, context.outside, wanted.fetch_owner
    if fetch_owner is None:
        return inline()

    def evaluate(parts: Parts) -> object:
        return _without_draws(partial(adapter(outside.packages).resolve(wanted.getter), fetch_owner(parts)))

    undo, statements, floats = context.flow.savepoint(), len(builder.body), len(outside.floats_read)
    promotions = dict(context.lists.promotions)
    try:
        value = inline()
    except Unsupported as error:
        if context.lists.promotions != promotions:  # the next reading will get further
            raise
        error.place = error.place or builder.place
        refusal: Unsupported | None = error
    else:
        draws = any(isinstance(each, Draw) for each in walk(builder.body[statements:]))
        if draws or len(outside.floats_read) > floats or not any(isinstance(each, View) for each in leaves(value)):
            return value
        refusal = None  # it builds an array from constants, which need not be done again in every step
    try:
        once = evaluate(outside.parts)
        is_steady = not _holds_generator(fetch_owner(outside.parts))
        is_steady &= imprint(once, is_fresh=True) == imprint(evaluate(outside.parts), is_fresh=True)
    except Exception:  # Python will raise it again, or draw in the right way
        is_steady = False
    if not is_steady:
        if refusal:
            raise refusal
        return value
    undo()
    if wanted.where and isinstance(once, float):
        outside.value((wanted.getter, wanted.where), lambda parts: type(evaluate(parts)), wanted.getter.__name__)
        return outside.setting(wanted.where, once)
    return outside.value(wanted.where or (wanted.getter, id(wanted.owner)), evaluate, wanted.getter.__name__)


def _holds_generator(owner: object) -> bool:
    attributes = {
        **vars(type(owner)),
        **getattr(owner, "__dict__", {}),
        **(getattr(owner, "__pydantic_private__", None) or {}),
    }
    return any(isinstance(value, GENERATORS) for value in attributes.values())


class _NoTick:
    """Stands in for the running tick, so that a keyed draw fails."""

    def _settle(self) -> None:
        pass


def _without_draws(call: Callable[[], object]) -> object:
    """The result of an adapted function. Raises an error if it draws, by itself or through a library."""

    def states() -> object:
        torch = sys.modules.get("torch")
        return imprint((np.random.get_state(legacy=False), torch and torch.get_rng_state().numpy())), random.getstate()

    tick, running.tick, before = getattr(running, "tick", None), _NoTick(), states()
    numpys, pythons = np.random.get_state(legacy=False), random.getstate()
    try:
        with np.errstate(all="ignore"):
            value = call()
        if states() != before:
            raise ValueError("it draws")
        return value
    finally:
        running.tick = tick
        np.random.set_state(numpys)
        random.setstate(pythons)
