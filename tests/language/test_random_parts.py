"""Random parts, in every engine, against plain Python. See seeds.py for longer runs."""

import itertools
import random
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import agentlab
from agentlab.language.reader import CONFUSED
from grammar import CHANNELS, HEAD, write_part
from probes import ENGINES
from seeds import seeds

TRIALS, MOST_DRAWS = 21, 4000
FILES = itertools.count()


def define(source, **replaced):
    path = Path(f"generated{next(FILES)}.py").resolve()
    path.write_text(source)
    scope = {"__name__": path.stem}
    exec(compile(source, path, "exec"), scope)
    scope.update(replaced)
    return scope["Generated"]


def batch_of(part, engine):
    agentlab.register(part)
    lab = agentlab.compose("environment=_generated", "controller.hidden=1", f"engine={engine}")
    return lab.batch(np.zeros((1, lab.wiring.weight_count)), TRIALS), lab.ways[0]


def stream_of_each_trial():
    method = "\n    def respond(self, tick):\n        tick.w = np.random.random(len(tick.w))\n"
    source = HEAD.replace("size=6", f"size={MOST_DRAWS}") + method
    batch = batch_of(define(source), "scalar")[0]
    batch.respond()
    return batch["w"]


class PlainTick(SimpleNamespace):
    def __setattr__(self, name, value):
        """The documented difference from Python: a channel takes a copy of an array, unless it is its own."""
        is_another = isinstance(value, np.ndarray) and value is not getattr(self, name)
        super().__setattr__(name, value.copy() if is_another else value)


def in_plain_python(source, start, draws):
    """With nothing of agentlab's: the tick is a namespace, and the random functions read a list."""
    stream = iter(draws.tolist())
    own = SimpleNamespace(randint=lambda count: int(count * next(stream)), rand=stream.__next__)
    part = define(
        source,
        np=SimpleNamespace(**vars(np) | {"random": own}),
        random=SimpleNamespace(randint=lambda low, high: low + own.randint(high + 1 - low)),
    )
    tick = PlainTick(**{name: values.copy() if values.ndim else values.item() for name, values in start.items()})
    part().respond(tick)
    return vars(tick)


def test_every_engine_gives_what_python_gives():
    streams, ways = stream_of_each_trial(), Counter()
    for seed in seeds(5):
        source, rng = write_part(random.Random(seed)), np.random.default_rng(seed)
        start = {name: rng.integers(-24, 25, (TRIALS, *shape)) / 8 for name, shape in CHANNELS.items()}
        expected = [
            in_plain_python(source, {name: start[name][k] for name in start}, streams[k]) for k in range(TRIALS)
        ]
        part = define(source)
        for engine in ENGINES:
            batch, way = batch_of(part, engine)
            assert CONFUSED not in way["reason"], source
            ways[engine, way["way"]] += 1
            for name, values in start.items():
                batch[name] = values
            batch.respond()
            for name in CHANNELS:
                wanted = [each[name] for each in expected]
                np.testing.assert_array_equal(batch[name], wanted, f"{way}: {name}\n{source}")
    print(ways)
    assert ways["scalar", "scalar"] >= 0.5 * ways["python", "python"]
