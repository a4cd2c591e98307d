"""Plans a graph for the CPU: which operations share a loop, and where in memory each result lies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agentlab.engine.compiled.matrices import Layout, wants_a_copy
from agentlab.graph.tensors import Shape, Tensor, in_order
from agentlab.support.arrays import Array

SCRATCH, CONSTANTS = " scratch", " constants"
_CACHE_LINE = 16  # in numbers
# These have a loop to themselves, and a join has none: its pieces are written where they belong.
_UNFUSED = ("take", "scatter", "transpose", "join")
_MOST_FUSED = 48


class Instruction(NamedTuple):
    """`matrices` count among the kernel's, and `values` among its instructions. A result is kept by a "store"."""

    operation: str
    matrices: tuple[int, ...] = ()
    values: tuple[int, ...] = ()


class Kernel(NamedTuple):
    """One loop over the elements of a shape. Equal kernels share their machine code."""

    shape: Shape
    layouts: tuple[Layout, ...]
    instructions: tuple[Instruction, ...]


class Place(NamedTuple):
    """Where a matrix begins, within `SCRATCH`, `CONSTANTS` or a named array."""

    space: str
    offset: int


class Schedule(NamedTuple):
    """Each step is a kernel and the places of its matrices."""

    steps: list[tuple[Kernel, list[Place]]]
    constants: Array
    scratch: int


@dataclass(eq=False)
class _Node:
    """Numbers that are given or computed. If they are stored, they lie row by row."""

    operation: str
    shape: Shape
    operands: list["_View"] = field(default_factory=list)
    place: Place | None = None
    within: tuple["_Node", int] | None = None  # the join that it is a piece of, and its offset there
    readers: list["_Node"] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def room(self) -> int:
        return self.size + -self.size % _CACHE_LINE

    @property
    def whole(self) -> "_View":
        return _View(self, 0, Layout.dense(*self.shape))

    @property
    def root(self) -> tuple["_Node", int]:
        """The node whose memory it lies in, and its offset there."""
        outer, offset = self.within[0].root if self.within else (self, 0)
        return outer, offset + (self.within[1] if self.within else 0)


class _View(NamedTuple):
    node: _Node
    offset: int
    layout: Layout


def schedule(outputs: Mapping[str, Tensor]) -> Schedule:
    """An output may have the name of a given tensor, and then replaces it."""
    lowering = _Lowering()
    for tensor in in_order(outputs.values()):
        lowering.add(tensor)
    for name, tensor in outputs.items():
        lowering.movable(lowering.views[tensor]).place = Place(name, 0)
    loops = _fuse(lowering.nodes)
    steps = [_kernel(loop) for loop in loops if loop[0].operation != "join"]
    steps[:0] = _saving_copies(steps, lowering.given)
    scratch = _allocate(steps)
    placed = [(kernel, list(map(_place, views))) for kernel, views in steps]
    return Schedule(placed, np.concatenate([np.zeros(1, np.float32), *lowering.constants]), scratch)


class _Lowering:
    """Turns tensors into nodes. Whatever only moves numbers about becomes a view of one."""

    def __init__(self) -> None:
        self.nodes: list[_Node] = []
        self.views: dict[Tensor, _View] = {}
        self.given: dict[str, _Node] = {}
        self.constants: list[Array] = []
        self._constants_end = 1
        self._copies: dict[_View, _View] = {}
        self._moved: set[_Node] = set()

    def add(self, tensor: Tensor) -> None:
        self.views[tensor] = self._view(tensor, [self.views[source] for source in tensor.sources])

    def _view(self, tensor: Tensor, sources: list[_View]) -> _View:
        shape = tensor.shape
        match tensor.operation, sources:
            case "given", _:
                node = self.given.setdefault(tensor.name, _Node("given", shape, place=Place(tensor.name, 0)))
                return _View(node, 0, Layout.dense(*shape))
            case "constant", _:
                self.constants.append(np.ravel(tensor.detail))
                node = _Node("constant", shape, place=Place(CONSTANTS, self._constants_end))
                self._constants_end += node.size
                return node.whole
            case "detach", [view]:
                return view
            case "transpose", [view]:
                return view._replace(layout=view.layout.transposed)
            case "stretch", [view]:
                return view._replace(layout=view.layout.stretched(*shape))
            case "slice", [(node, offset, layout)]:
                first, step = tensor.detail
                steps = layout.row_step * step, layout.column_step
                return _View(node, offset + first * layout.row_step, Layout.of(*shape, *steps))
            case "reshape", [view]:
                return (view if view.layout.is_dense else self._copy(view))._replace(layout=Layout.dense(*shape))
            case "product", [left, right]:
                right = self._copy(right) if wants_a_copy(left.layout, right.layout) else right
                return self._node("product", shape, [left, right])
            case "take" | "scatter", [view, places]:
                return self._node(tensor.operation, shape, [self._in_rows(view), places])
            case "join", _:
                pieces, offset = [self.movable(view) for view in sources], 0
                joined = self._node("join", shape, [piece.whole for piece in pieces])
                for piece in pieces:
                    piece.within, offset = (joined.node, offset), offset + piece.size
                return joined
        views = (self._in_rows(view) for view in sources)
        return self._node(tensor.operation, shape, [v._replace(layout=v.layout.stretched(*shape)) for v in views])

    def _node(self, operation: str, shape: Shape, operands: list[_View]) -> _View:
        self.nodes.append(node := _Node(operation, shape, operands))
        for view in operands:
            view.node.readers.append(node)
        return node.whole

    def _in_rows(self, view: _View) -> _View:
        return self._copy(view) if view.layout.column_step > 1 else view

    def _copy(self, view: _View, anew: bool = False) -> _View:
        if anew or view not in self._copies:
            turned = view.layout.column_step > 1 and view.layout.row_step == 1
            self._copies[view] = self._node("transpose" if turned else "copy", view.layout[:2], [view])
        return self._copies[view]

    def movable(self, view: _View) -> _Node:
        """A node with the view's numbers, which can still be told where to lie."""
        node = view.node
        if node.place or node in self._moved or not view.layout.is_dense or view.layout.size != node.size:
            node = self._copy(view, anew=True).node
        self._moved.add(node)
        return node


def _fuse(nodes: list[_Node]) -> list[list[_Node]]:
    """From the last to the first, a node joins the loop that first needs it. So little but results is stored."""
    loops: list[list[_Node]] = []
    loop_of: dict[_Node, int] = {}
    latest: dict[Shape, int] = {}
    for node in reversed(nodes):
        if not node.size:
            continue
        readers = [reader for reader in node.readers if reader in loop_of]
        number = max((loop_of[reader] for reader in readers), default=latest.get(node.shape))
        if number is None or not _fits(node, loops[number]):
            number = latest[node.shape] = len(loops)
            loops.append([])
        loops[number].append(node)
        loop_of[node] = number
    return [loop[::-1] for loop in reversed(loops)]


def _fits(node: _Node, loop: list[_Node]) -> bool:
    if node.operation in _UNFUSED or loop[0].operation in _UNFUSED or loop[0].shape != node.shape:
        return False
    for other in loop:
        read = [view for view in other.operands if view.node is node]
        if other.operation == "product" and (read or node.operation == "product"):
            return False
        if any(view != node.whole for view in read):
            return False
    return len(loop) < _MOST_FUSED


def _kernel(loop: list[_Node]) -> tuple[Kernel, list[_View]]:
    """With the views of its matrices."""
    views: dict[_View, int] = {}
    instructions: list[Instruction] = []
    values: dict[_View, int] = {}

    def add(operation: str, matrices: list[_View], operands: list[int]) -> int:
        numbers = tuple(views.setdefault(view, len(views)) for view in matrices)
        instructions.append(Instruction(operation, numbers, tuple(operands)))
        return len(instructions) - 1

    for node in loop:
        if node.operation in _UNFUSED:
            add(node.operation, [node.whole, *node.operands], [])
        elif node.operation == "product":
            values[node.whole] = add("product", node.operands, [])
        else:
            values |= {view: add("load", [view], []) for view in dict.fromkeys(node.operands) if view not in values}
            values[node.whole] = add(node.operation, [], [values[view] for view in node.operands])
    for node in loop:  # last, since an output may replace what the loop reads
        if node.whole in values and (node.place or any(reader not in loop for reader in node.readers)):
            add("store", [node.whole], [values[node.whole]])
    return Kernel(loop[0].shape, tuple(view.layout for view in views), tuple(instructions)), list(views)


def _written(kernel: Kernel, views: list[_View]) -> Iterator[_View]:
    return (views[each.matrices[0]] for each in kernel.instructions if each.operation in ("store", *_UNFUSED))


def _saving_copies(
    steps: list[tuple[Kernel, list[_View]]], given: dict[str, _Node]
) -> list[tuple[Kernel, list[_View]]]:
    """Steps that set aside each given array which is still needed after an output has begun to replace it."""
    replaced: set[str] = set()
    endangered: dict[_Node, None] = {}
    for kernel, views in steps:
        own = {(_place(view), view.layout) for view in _written(kernel, views) if view.node.root[0].place}
        spaces = {place.space for place, _ in own}
        for each in kernel.instructions:
            for view in (views[number] for number in each.matrices if views[number].node.operation == "given"):
                place = _place(view)
                in_step = each.operation == "load" and (place, view.layout) in own
                if place.space in replaced or (place.space in spaces and not in_step):
                    endangered[view.node] = None
        replaced |= spaces
    copies = []
    for node in endangered:
        original = _Node("given", node.shape, place=node.place)
        node.operation, node.operands, node.place = "copy", [original.whole], None
        copies.append(_kernel([node]))
    return copies


def _allocate(steps: list[tuple[Kernel, list[_View]]]) -> int:
    """Gives memory to the nodes that have none, and hands it on as soon as it can, to stay in the CPU's cache."""
    roots = [dict.fromkeys(view.node.root[0] for view in views) for _, views in steps]
    last_use = {node: number for number, own in enumerate(roots) for node in own}
    free: dict[int, list[int]] = {}  # the offsets of free room of each size, with the most recently used last
    end = 0
    for number, own in enumerate(roots):
        for node in (node for node in own if node.place is None):
            if not free.get(node.room):
                free[node.room], end = [end], end + node.room
            node.place = Place(SCRATCH, free[node.room].pop())
        for node in own:
            if last_use[node] == number and node.place and node.place.space == SCRATCH:
                free[node.room].append(node.place.offset)
    return end


def _place(view: _View) -> Place:
    root, offset = view.node.root
    assert root.place
    return Place(root.place.space, root.place.offset + offset + view.offset)
