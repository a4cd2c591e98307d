"""The way into the front end: reads a part's method, and all that it calls, into the statements of a program."""

import ast
from collections.abc import Callable
from functools import partial

from agentlab.language.context import Context, TooLarge
from agentlab.language.facts import Facts, Parts
from agentlab.language.program import Kind, Register, Statement, Unsupported
from agentlab.language.scope import Scope
from agentlab.language.source import packages_of
from agentlab.language.ssa.builder import NOWHERE
from agentlab.language.ssa.pruning import prune
from agentlab.language.values import PartValue, TickValue
from agentlab.language.visitor import Visitor
from agentlab.support.errors import UserError

# How a reason begins if the reader itself has failed. Python runs the method, and tests look out for it.
CONFUSED = "the compiler cannot follow it"


class Reader:
    """The methods that one reader reads share its numbering, its tables and its facts, so they fit into one program."""

    def __init__(self, parts: Parts, facts: Facts) -> None:
        self.facts, self._context = facts, Context(parts, facts)
        # The functions whose statements the engine emits itself. Each gets the reader, and then the call's arguments.
        self.primitives: dict[object, Callable[..., object]] = {}

    @property
    def body(self) -> list[Statement]:
        """The statements at whose end the reading stands."""
        return self._context.builder.body

    @property
    def tables(self) -> list[float]:
        """The contents of the space "tables"."""
        return self._context.constants.numbers

    def register(self, kind: Kind) -> Register:
        return self._context.builder.register(kind)

    def read(self, index: int, method: str, tick: TickValue) -> list[Statement]:
        """One method of `parts[index]`. Raises `Unsupported`, with its place, if only Python can run it.

        Float settings are data. If the method can be read only with some of them as constants, because one decides a
        size, say, then those are fixed, and no others.
        """
        context = self._context
        context.outside.packages = packages_of(type(context.outside.parts[index]))
        context.hooks = {function: partial(emit, self) for function, emit in self.primitives.items()}
        attempt = partial(self._attempt, PartValue(index), method, tick)
        undo, fixed = self._savepoint(), list[PartValue]()
        while isinstance(body := attempt(fixed), Unsupported):
            undo(not context.outside.floats_read)
            if not context.outside.floats_read:
                raise body
            fixed += dict.fromkeys(context.outside.floats_read)

        # Any float that was read before a refusal may have caused it. Each is tried as data again, one by one.
        needed, undo_trial = fixed, self._savepoint()
        for where in fixed if len(fixed) > 1 else ():
            others = [each for each in needed if each != where]
            needed = needed if isinstance(attempt(others), Unsupported) else others
            undo_trial(False)
        if needed != fixed:
            undo(False)
            body = attempt(needed)
            assert not isinstance(body, Unsupported)
        self.facts.fixed_floats += [where for where in needed if where not in self.facts.fixed_floats]
        prune(body)
        return body

    def _savepoint(self) -> Callable[[bool], None]:
        """As `Facts.savepoint`, with the tables."""
        undo_facts, undo_tables = self.facts.savepoint(), self._context.constants.savepoint()

        def undo(keeps_switches: bool) -> None:
            undo_facts(keeps_switches)
            undo_tables()

        return undo

    def _attempt(
        self, part: PartValue, method: str, tick: TickValue, fixed: list[PartValue]
    ) -> list[Statement] | Unsupported:
        context, builder = self._context, self._context.builder
        context.outside.fixed, context.outside.floats_read = set(fixed), []
        builder.place, context.count_at_start, context.variables.has_stand_ins = NOWHERE, builder.count, False
        visitor, promotions = (
            Visitor(context, Scope(ast.Pass(), frozenset(), "", {}, {})),
            dict(context.lists.promotions),
        )
        body: list[Statement] = []
        try:
            with context.flow.path(body, {}):
                visitor.call(visitor.attribute(part, method), tick)
            return body
        except Unsupported as error:
            if context.lists.promotions != promotions and not isinstance(error, TooLarge):
                return self._attempt(part, method, tick, fixed)
            return Unsupported(error.reason, error.place or builder.place)
        except UserError:
            raise
        except Exception as error:  # odd code can trip the reader up, and Python knows best what it means
            return Unsupported(f"{CONFUSED} ({type(error).__name__}: {error})", builder.place)
        finally:
            context.variables.operands.clear()
