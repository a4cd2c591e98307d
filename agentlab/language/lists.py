"""Lists. One that all trials change alike is a list of values; one that differs between them lives in a buffer."""

from dataclasses import replace
from typing import Any

from agentlab.language.flow import Flow
from agentlab.language.program import Buffer, Kind, Place, Store, Unsupported
from agentlab.language.values import View, is_number

_LONGEST_LIST = 256


class Lists(Flow):
    def __init__(self) -> None:
        super().__init__()
        self._named_lists: list[list[Any]] = []
        self._room: dict[Buffer, float] = {}
        self.most_turns: float = 1  # how often the line being read can run in one call of the method
        self.list_names: dict[int, Place] = {}  # where each list got its name
        self.growing: set[Place] = set()  # the places whose lists are kept in buffers, as they differ between trials

    def own_list(self, items: Any) -> list[Any]:
        """`items`, if it is a list that all trials change alike."""
        left_with = (value for join in self.open_joins for path in join.paths for value in path[0].values())
        if id(items) not in self.own_lists or any(value is items for value in left_with):
            if id(items) in self.list_names:
                self.growing.add(self.list_names[id(items)])
            raise Unsupported("it changes a list or another object in a way that is not known in advance")
        return self.own_lists[id(items)]

    def named(self, value: Any) -> Any:
        """What a variable holds when it is given `value`. A list of numbers may have to move to a buffer."""
        if not (isinstance(value, list) and id(value) in self.own_lists and all(map(is_number, value))):
            return value
        self.list_names.setdefault(id(value), self.place)
        self._named_lists.append(value)  # so that its id stays its own
        if self.place not in self.growing or len(value) > _LONGEST_LIST:
            return value
        out, length = self.new((_LONGEST_LIST,), Kind.FLOAT), self.new((1,), Kind.INT)
        for index, item in enumerate(value):
            self.put(out, [index], item)
        self.put(length, [0], len(value))
        self._room[out.buffer] = _LONGEST_LIST - len(value)
        return replace(out, shape=(len(value),), sequence=True, length=length.buffer)

    def append(self, items: Any, item: Any) -> None:
        if not isinstance(items, View):
            self.own_list(items).append(item)
            return
        assert items.length
        self._room[items.buffer] -= self.most_turns
        if self._room[items.buffer] < 0:
            raise Unsupported(f"a list might grow past {_LONGEST_LIST} items")
        self.put(items, [length := self.load(items.length, 0)], item)
        self.emit(Store(items.length, 0, self.binary("Add", length, 1), self.place))

    def new_list(self, items: Any) -> list[Any]:
        made = list(items)
        self.own_lists[id(made)] = made
        return made
