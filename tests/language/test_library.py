"""The compiler's library, held to CPython, NumPy and SciPy on random inputs. See seeds.py for longer runs."""

import inspect
from collections import defaultdict
from contextlib import suppress
from functools import partial
from importlib import import_module
from operator import attrgetter

import numpy as np

import library_cases
from agentlab.language import calls, draws, intrinsics, library
from agentlab.language.library.registry import AWAITED
from agentlab.language.primitives import PRIMITIVES
from expressions import Case, expand, faults, refusals
from seeds import MINUTES, seeds

GROUPS = ("PRECISE", "ROUNDED", "FINITE", "CHANGES", "DRAWS", "IN_PYTHON")


def every_case(rng):
    return [Case(text, group) for group in GROUPS for text in expand(getattr(library_cases, group), rng)]


def test_every_case_gives_what_python_gives_and_raises_where_it_raises():
    for seed in seeds(1):
        rng = np.random.default_rng(seed)
        # Lanes differ from one trial at a time only in the back end, and take the longer to compile.
        engines = ("auto", "scalar", "python") if MINUTES else ("scalar", "python")
        assert "\n".join(faults(every_case(rng), rng, engines)) == ""


def _stand_ins():
    awaited = {attrgetter(name)(import_module(module)): own for (module, name), own in AWAITED.items()}
    return library.STAND_INS | awaited | draws.KEYED


def _implemented():
    """Each function that compiles, with the signature by which it does."""
    primitives = {original: partial(own, None) for original, own in PRIMITIVES.items()}
    functions = {own: own for own in library.METHODS.values()} | _stand_ins() | primitives
    return {
        original: inspect.signature(own)
        for original, own in functions.items()
        if not inspect.ismethod(own) and getattr(original, "__module__", "") != intrinsics.__name__
    }


def test_every_function_and_argument_has_a_case(monkeypatch):
    signatures, given, resolve = _implemented(), defaultdict(set), calls._of_function

    def noting(context, function, arguments, keywords):
        if function in signatures:
            with suppress(TypeError):
                given[function] |= set(signatures[function].bind(*arguments, **keywords).arguments)
        return resolve(context, function, arguments, keywords)

    monkeypatch.setattr(calls, "_of_function", noting)
    list(refusals(every_case(np.random.default_rng(0))))
    missing = {
        str(function): sorted(set(signature.parameters) - given[function]) if function in given else "any case"
        for function, signature in signatures.items()
    }
    # These are for the tick, and test_meaning.py has them.
    del missing[str(getattr)], missing[str(setattr)], missing[str(hasattr)]
    assert missing.pop(str(list.reverse)) == ["arguments"]  # of which it has none
    assert {function: names for function, names in missing.items() if names} == {}


def test_a_stand_in_takes_its_arguments_as_the_original_does():
    wrong = []
    for original, own in _implemented().items():
        with suppress(ValueError):  # some functions of C have no signature
            theirs = list(inspect.signature(original).parameters.values())
            if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in theirs[:2]):
                continue
            by_name = {each.name for each in theirs if each.kind != each.POSITIONAL_ONLY}
            for place, ours in enumerate(own.parameters.values()):
                if ours.kind == ours.POSITIONAL_OR_KEYWORD and ours.name not in [
                    each.name for each in theirs[place:][:1]
                ]:
                    wrong.append((original, ours.name))
                if ours.kind == ours.KEYWORD_ONLY and ours.name not in by_name and original is not np.pad:
                    wrong.append((original, ours.name))
    assert wrong == []
