import linecache
import sys
from pathlib import Path
from types import ModuleType

import pytest

from agentlab.discovery import sources
from agentlab.runs.provenance.code import hash_code

FILES = {
    "garden.py": '''
import functools
from argparse import Namespace
from dataclasses import dataclass
from enum import IntEnum
from math import sin as wave
from os import environ
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

import garden_tools
from agentlab import Affect, Field
from garden_tools import Base, doubled

HERE = Path(__file__).parent
RATE = 0.25
TABLE = np.array([1.0, 2.0])
PRICES = {"food": [1, 2], "kinds": {"a", "b", "c"}}
RNG = np.random.default_rng(3)
SEEN = {"start": 0}
CALLS = 0
MODEL = None
FRAME = pd.DataFrame({"pay": [67, 71], "who": ["a", "b"]})
OPTIONS = Namespace(speed=47, seed=53)


class Room:
    def __init__(self, size):
        self.size = size


ROOMS = [Room(size) for size in range(30)]
for room in ROOMS:
    room.doors = [other for other in ROOMS if other is not room]


class Memory:
    def update(self):
        self.step = 59


MEMORY = Memory()


def model():
    MEMORY.update()
    global MODEL
    MODEL = MODEL or Weather()


class Pay(IntEnum):
    FOOD = 1
    WATER = 2


class Spot(NamedTuple):
    x: float = 0.5


@dataclass
class Weather:
    wind: float = 0.75

    def __call__(self):
        return self.wind * 11


def scaled(factor):
    return lambda x: x * factor


STORM = Weather(9.5)
tripled = scaled(3)


@functools.lru_cache
def cached(x):
    return x + 17


class Joy(Base):
    """A feeling."""

    option = "joy"
    gain: float = Field(1.5, description="how strong")
    limit: ClassVar[int] = 40

    @property
    def height(self):
        return 19

    @doubled
    def step(self, by=13):
        return by

    def appraise(self, tick):
        """Feel."""
        global CALLS
        CALLS += 1
        model()
        assert MODEL.wind and OPTIONS.speed and ROOMS and environ
        SEEN[tick] = RNG.uniform() + self.height + FRAME.pay[0]
        garden_tools.TICKS += garden_tools.TICKS + 1
        total: float = RATE + TABLE[0] + PRICES["food"][0] + Pay.FOOD + Spot().x + STORM() + Weather().wind
        return total + garden_tools.helper(1) + tripled(1) + cached(1) + wave(1) + len(f"{HERE}{total:>{2}}")  # sum

    def later(self):
        from garden_late import late

        return late()

    def draw(self, tick, canvas):
        return "red"

    def assess(self, lab, champions, history):
        return self.summary(), self.height

    def summary(self):
        return {"mean": 61}


class Other(Affect):
    option = "other"

    def appraise(self, tick):
        return 23
''',
    "garden_tools.py": """
import functools

from agentlab import Affect

DEPTH = 29
TICKS = 73


def doubled(method):
    @functools.wraps(method)
    def wrapper(*arguments):
        return 2 * method(*arguments)

    return wrapper


def helper(x):
    return [deeper(x) for _ in range(2)][0]


def deeper(x):
    return x * DEPTH


def unused():
    return 31


class Base(Affect):
    def reset(self, tick):
        return 37
""",
    "garden_late.py": "import garden_last\n\n\ndef late():\n    'Later.'\n    return 41\n",
    "garden_last.py": "raise ImportError('never run')\nLAST = 43\n",
}


@pytest.fixture
def load(monkeypatch):
    """Imports the files afresh, from a new folder, with one text replaced by another."""
    count = iter(range(100))

    def forget():
        for name in FILES:
            sys.modules.pop(Path(name).stem, None)

    def loaded(old="", new=""):
        assert not old or sum(text.count(old) for text in FILES.values()) == 1
        folder = Path(f"project{next(count)}").absolute()
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(old, new) if old else text)
        forget()
        monkeypatch.syspath_prepend(folder)
        module = __import__("garden")
        sources.remember(["garden", "garden_tools"])
        return module

    yield loaded
    forget()


def whole(module):
    return hash_code([module.Joy]).whole


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("total + garden", "total - garden"),
        ("RATE = 0.25", "RATE = 0.26"),
        ("[1.0, 2.0]", "[1.0, 2.5]"),
        ('"food": [1, 2]', '"food": [1, 3]'),
        ("default_rng(3)", "default_rng(4)"),
        ('"start": 0', '"start": 1'),
        ("FOOD = 1", "FOOD = 5"),
        ("float = 0.5", "float = 0.6"),
        ("float = 0.75", "float = 0.7"),
        ("wind * 11", "wind * 12"),
        ("Weather(9.5)", "Weather(9.0)"),
        ("scaled(3)", "scaled(4)"),
        ("x * factor", "x / factor"),
        ("x + 17", "x + 18"),
        ("sin as wave", "cos as wave"),
        ("= 40", "= 50"),
        ("return 19", "return 20"),
        ("by=13", "by=14"),
        ("return by", "return -by"),
        ("2 * method", "3 * method"),
        ("DEPTH = 29", "DEPTH = 30"),
        ("return 37", "return 38"),
        ("speed=47", "speed=48"),
        ("= 59", "= 60"),
        ("[67, 71]", "[67, 72]"),
        ('"who"', '"whom"'),
        ("TICKS = 73", "TICKS = 74"),
        ("range(30)", "range(29)"),
        ("return 41", "return 42"),
        ("LAST = 43", "LAST = 44"),
    ],
)
def test_whatever_a_method_can_reach_counts(load, old, new):
    assert whole(load()) != whole(load(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("# sum", "# the sum\n\n"),
        ("RATE = 0.25", "\n\n# How fast.\nRATE = 1 / 4"),
        ('"""Feel."""', ""),
        ("A feeling.", "Joy."),
        ("'Later.'", "# soon"),
        ("total: float =", "total ="),
        ("x + 17", "(x\n + 17)"),
        ('1.5, description="how strong"', "2.5"),
        ('"red"', '"blue"'),
        ('"mean": 61', '"mean": 62'),
        ("self.summary(), self", "self.summary() or {}, self"),
        ("return 23", "return 24"),
        ("return 31", "return 32"),
        ("seed=53", "seed=54"),
    ],
)
def test_what_cannot_change_a_run_does_not_count(load, old, new):
    assert whole(load()) == whole(load(old, new))


def test_running_a_part_does_not_change_it(load, monkeypatch):
    module = load()
    before = whole(module)
    module.Joy().appraise(0)
    monkeypatch.setenv("WEATHER", "fine")
    assert (module.CALLS, whole(module)) == (1, before)
    module.RATE = 0.5
    assert whole(module) != before


def test_it_is_of_the_code_that_runs_and_not_of_the_file_as_it_is_now(load):
    expected, module = whole(load()), load("RATE = 0.25", "\nRATE = 0.25")
    Path(module.__file__).write_text(FILES["garden.py"].replace("x + 17", "x + 18"))
    assert whole(module) == expected


def in_a_notebook(monkeypatch, name, cell, source_kept=True):
    if source_kept:
        monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    module = ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", module)
    exec(compile(cell, name, "exec"), vars(module))
    return whole(module)


@pytest.mark.parametrize("source_kept", [True, False])
def test_a_class_that_has_no_file(monkeypatch, source_kept):
    cell = "from agentlab import Affect\nRATE = 2\nclass Joy(Affect):\n def appraise(self, tick): tick.joy = RATE * 3\n"
    cells = [cell, "# again\n" + cell, cell.replace("* 3", "* 4"), cell.replace("= 2", "= 1")]
    first, again, *edited = (
        in_a_notebook(monkeypatch, f"<cell {source_kept} {number}>", text, source_kept)
        for number, text in enumerate(cells)
    )
    assert first == again
    assert first not in edited


def test_it_is_the_same_under_every_python(load):
    """This value was also obtained under Python 3.13. To change it is to strand every unfinished run."""
    module = load()
    assert whole(module) == "598642bd19e0"
