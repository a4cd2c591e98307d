"""The verbs of the command line. Each imports what it needs, so that the others start quickly."""

import argparse
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentlab.cli.verbs import exporting, extending, recovering, reporting, running, watching
from agentlab.cli.verbs.arguments import COMMON
from agentlab.config.paths import as_path

_MODULES: tuple[Any, ...] = (running, reporting, recovering, watching, exporting, extending)
VERBS: dict[str, Callable[..., None]] = {
    verb.__name__.replace("_", "-"): verb for module in _MODULES for verb in module.VERBS
}


def verb_parser(verb: str) -> argparse.ArgumentParser:
    """The parser of one verb, made from its function's parameters and docstring."""
    function = VERBS[verb]
    arguments = COMMON | next(module.ARGUMENTS for module in _MODULES if function in module.VERBS)
    parser = argparse.ArgumentParser(f"agentlab {verb}", description=function.__doc__)
    for parameter in list(inspect.signature(function).parameters)[1:]:
        flags, options = arguments[parameter]
        parser.add_argument(*flags, **options | ({"type": as_path} if options.get("type") is Path else {}))
    return parser
