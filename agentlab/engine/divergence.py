"""For trials that run side by side in vector lanes: what differs between them, and what rules lanes out."""

from collections.abc import Iterable, Sequence

from agentlab.language.program import (
    Block,
    Branch,
    Buffer,
    Compute,
    Draw,
    Exit,
    ForPlayers,
    Label,
    LightUp,
    Load,
    Loop,
    Method,
    Operand,
    Register,
    Statement,
    Store,
    Unsupported,
    walk,
)

BY_LANE = ("frame", "header", "results", "inherited", "endings", "personal", "exchange", "local")


class Divergence:
    """`varying` registers hold a value for each lane. Lanes may reach a `divergent` label at different times."""

    def __init__(self, program: list[Statement]) -> None:
        self.varying: set[Register] = set()
        self.divergent: set[Label] = set()
        found = -1
        while found < (found := len(self.varying) + len(self.divergent)):
            self._visit(program, [])

    def varies(self, *operands: Operand) -> bool:
        return any(isinstance(each, Register) and each in self.varying for each in operands)

    def _pass_on(self, registers: Sequence[Register], values: Sequence[Operand]) -> None:
        self.varying.update(register for register, value in zip(registers, values, strict=True) if self.varies(value))

    def _visit(self, body: list[Statement], around: list[Label]) -> None:
        for statement in body:
            match statement:
                case Compute(out, operation, operands):
                    if operation == "set_bit" or self.varies(*operands):
                        self.varying.add(out)
                case Load(out, buffer, index):
                    if buffer.space in BY_LANE or self.varies(index):
                        self.varying.add(out)
                case Draw(out):
                    self.varying.add(out)
                case Exit(label, values):
                    if self.divergent.intersection(around[around.index(label) :]):
                        self.divergent.add(label)
                        self.varying.update(label.results)
                    self._pass_on(label.results, values)
                case Branch(label, condition, then, otherwise):
                    if self.varies(condition):
                        self.divergent.add(label)
                    self._visit(then + otherwise, [*around, label])
                case Block(label, inside):
                    self._visit(inside, [*around, label])
                case Loop(carried, first, inside, following):
                    self._pass_on(carried, first)
                    self._visit(inside, around)
                    self._pass_on(carried, following or first)
                case Method(body=inside) | ForPlayers(body=inside):
                    self._visit(inside or [], around)


def why_not_in_lanes(methods: Sequence[Method]) -> tuple[Method, Unsupported] | None:
    """The first reason to run one trial at a time, with the method that gives it."""
    for method in methods:
        if method.single and (leak := _leak_of_flags(list(walk([method])))):
            return method, Unsupported("it keeps a set of flags, or uses one as a number", leak.place)
    return None


def _leak_of_flags(statements: list[Statement]) -> Compute | Store | None:
    """In lanes of float32 a set of flags is a pattern of bits, so only the operations on flags may see one."""
    flags: set[Register | Buffer] = set()

    def pass_on(targets: Iterable[Register | Buffer], sources: Iterable[Operand | Buffer]) -> None:
        flags.update(target for target, source in zip(targets, sources, strict=True) if source in flags)

    found = -1
    while found < (found := len(flags)):
        for each in statements:
            match each:
                case Compute(out, operation, operands):
                    if operation == "set_bit" or (operation == "select" and flags.intersection(operands)):
                        flags.add(out)
                case Load(out, buffer):
                    pass_on([out], [buffer])
                case Store(buffer, _, value):
                    pass_on([buffer], [value])
                case Exit(label, values):
                    pass_on(label.results, values)
                case Loop(carried, first, _, following):
                    pass_on(carried * 2, first + (following or first))

    for each in statements:
        if isinstance(each, Store) and each.buffer in flags:
            if each.buffer.space != "local" or not (each.value in flags or each.value == 0):
                return each
        elif isinstance(each, Compute) and each.operation == "set_bit":
            if not (each.operands[0] in flags or each.operands[0] == 0):
                return each
        elif isinstance(each, Compute) and each.operation != "select" and flags.intersection(each.operands):
            return each
    stray = (each.flags.buffer for each in statements if isinstance(each, LightUp) and each.flags.buffer not in flags)
    unflagged = set(stray)
    return next((each for each in statements if isinstance(each, Store | Load) and each.buffer in unflagged), None)  # type: ignore[return-value]
