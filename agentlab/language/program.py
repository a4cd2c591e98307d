"""A program: what is left of a part's Python once everything known in advance has been worked out.

It is a tree of statements about one trial. Helpers are inlined, arrays are loops over buffers, and every register
is written in one place. The compiled engine turns it into machine code for one trial, or for many side by side.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

Space = Literal[
    "frame",
    "header",
    "results",
    "inherited",
    "endings",
    "personal",
    "exchange",
    "weights",
    "constants",
    "tables",
    "settings",
    "clamps",
    "orders",
    "player",
    "local",
]


class Kind(IntEnum):
    """The type of a number. A larger kind can hold any smaller one."""

    BOOL = 0
    INT = 1
    FLOAT = 2


class Place(NamedTuple):
    """A line of a user's code."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Unsupported(Exception):
    """The code may be valid Python, but cannot be run in the way that is being tried."""

    def __init__(self, reason: str, place: Place | None = None) -> None:
        self.reason, self.place = reason, place

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}" if self.place else self.reason


@dataclass(frozen=True)
class Slot:
    """Where one name of the tick lives. An empty shape is a single value."""

    space: Space
    offset: int
    shape: tuple[int, ...] = ()
    writable: bool = False
    kind: Kind = Kind.FLOAT

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.size)


@dataclass(eq=False, slots=True)
class Register:
    """A number that is known only when the program runs."""

    number: int
    kind: Kind
    mixed: bool = False  # Python would have a whole number here on some paths, and another type on others

    def __repr__(self) -> str:
        return f"{self.kind.name[0]}{self.number}"


Operand = Register | bool | int | float


@dataclass(eq=False, slots=True)
class Buffer:
    """A run of numbers in memory."""

    space: Space
    offset: int  # for a local buffer, its place in the order of making
    size: int
    kind: Kind = Kind.FLOAT
    # The arrays that this one stands in for, where Python would have kept a second name for one of them.
    origins: frozenset["Buffer"] = field(default=frozenset(), repr=False)

    @property
    def rows(self) -> range:
        return range(self.offset, self.offset + self.size)

    def overlaps(self, other: "Buffer") -> bool:
        if self.space != other.space or self.space == "local":
            return self is other
        return self.offset < other.offset + other.size and other.offset < self.offset + self.size


@dataclass(eq=False, slots=True)
class Label:
    """The end of a block or a branch, where each `Exit` hands over values for `results`."""

    number: int
    results: list[Register] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Compute:
    out: Register
    operation: str
    operands: tuple[Operand, ...]
    place: Place = field(repr=False)
    rarely: bool = False  # for a select: its condition hardly ever holds


@dataclass(eq=False, slots=True)
class Load:
    out: Register
    buffer: Buffer
    index: Operand
    place: Place = field(repr=False)


@dataclass(eq=False, slots=True)
class Store:
    buffer: Buffer
    index: Operand
    value: Operand
    place: Place = field(repr=False)


@dataclass(eq=False, slots=True)
class Allocate:
    buffer: Buffer
    zeroed: bool


@dataclass(eq=False, slots=True)
class Check:
    """Stops the run unless `holds`. `{}` in the message stands for `value`."""

    holds: Operand
    value: Operand
    message: str = field(repr=False)
    place: Place = field(repr=False)


@dataclass(eq=False, slots=True)
class Draw:
    """The next number of the running method's stream."""

    out: Register


class Run(NamedTuple):
    """Numbers that follow one another in a buffer."""

    buffer: Buffer
    start: int
    size: int


@dataclass(eq=False, slots=True)
class Dense:
    """`out = bias + weights @ inputs`, summed over the pairs. `out` overlaps none of the inputs."""

    out: Run
    bias: Run | None
    products: list[tuple[Run, Run]]
    single: bool = False  # whether it may sum in float32, even in a method that computes in float64


@dataclass(eq=False, slots=True)
class LightUp:
    channel: Run
    flags: Run
    level: Operand


@dataclass(eq=False, slots=True)
class Exit:
    label: Label
    values: list[Operand]


@dataclass(eq=False, slots=True)
class Block:
    """Every path through it ends in an `Exit`."""

    label: Label
    body: list["Statement"]


@dataclass(eq=False, slots=True)
class Branch:
    """Every path through either side ends in an `Exit`."""

    label: Label
    condition: Operand
    then: list["Statement"]
    otherwise: list["Statement"]
    place: Place | None = field(default=None, repr=False)


@dataclass(eq=False, slots=True)
class Loop:
    """Repeats until an `Exit` leaves it. `carried` start as `first`, and become `following` after each turn."""

    carried: list[Register]
    first: list[Operand]
    body: list["Statement"]
    following: list[Operand] | None  # None if no turn reaches its end
    place: Place | None = field(default=None, repr=False)  # of a loop that a part wrote and that might never end


@dataclass(eq=False, slots=True)
class Method:
    """One call of a part's method, which has a stream of draws of its own. Without a body, Python runs it."""

    number: int
    salt: int
    at_birth: bool
    body: list["Statement"] | None
    single: bool = False  # whether its part has asked for float32


@dataclass(eq=False, slots=True)
class ForPlayers:
    """Runs its body for each of some players, whose own rows of a buffer then take the place of the first player's."""

    players: range
    body: list["Statement"]


Simple = Compute | Load | Store | Allocate | Check | Draw | Dense | LightUp | Exit
Statement = Simple | Block | Branch | Loop | Method | ForPlayers


def walk(body: list[Statement]) -> Iterator[Statement]:
    """Every statement, at any depth."""
    for statement in body:
        yield statement
        if isinstance(statement, Branch):
            yield from walk(statement.then)
            yield from walk(statement.otherwise)
        elif isinstance(statement, Block | Loop | Method | ForPlayers):
            yield from walk(statement.body or [])


def has_network(body: list[Statement]) -> bool:
    return any(isinstance(each, Dense) for each in walk(body))


def kind_of(operand: Operand) -> Kind:
    if isinstance(operand, Register):
        return operand.kind
    return Kind.BOOL if isinstance(operand, bool) else Kind.INT if isinstance(operand, int) else Kind.FLOAT
