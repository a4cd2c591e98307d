"""The command line: Hydra's own for experiments, and a few verbs beside it."""

import argparse
import gc
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.types import RunMode

from agentlab.cli.console import complain, tolerate_any_encoding
from agentlab.cli.progress import Display
from agentlab.cli.verbs import VERBS, verb_parser
from agentlab.cli.verbs.running import launch
from agentlab.config.compose import Composer
from agentlab.config.hydra_private import Hydra, get_args_parser
from agentlab.config.paths import as_path
from agentlab.discovery.registry import LOCAL_PLUGINS, registry
from agentlab.runs.launching.signals import Interrupted, handling
from agentlab.support.errors import UserError, choices
from agentlab.support.notices import listening


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default this process's own, and give its exit status."""
    gc.set_threshold(10_000)  # at Python's 700, a sixth of a short command goes to looking for garbage
    tolerate_any_encoding()
    display = Display()
    try:
        with handling(_interrupt), listening(display.activity):
            _dispatch(_load_plugins(sys.argv[1:] if arguments is None else arguments), display)
    except UserError as error:
        complain(f"Error: {error}")
        return 1
    except OSError as error:
        complain(f"Error: {error.filename or 'a file'}: {error.strerror or error}. Check the path and the free space.")
        return 1
    except KeyboardInterrupt:
        how = f" To go on: agentlab resume {_for_the_shell(display.folder)}" if display.folder else ""
        complain(f"Stopped.{how}", "yellow")
        return 130
    return 0


def _for_the_shell(path: Path) -> str:
    if sys.platform != "win32":
        return shlex.quote(str(path))
    text = path.as_posix()  # cmd knows no single quotes, and Git's bash swallows backslashes
    return text if re.fullmatch(r"[\w.:/-]+", text) else f'"{text}"'


def _interrupt(number: int, frame: Any) -> None:
    raise Interrupted


def _load_plugins(arguments: Sequence[str]) -> list[str]:
    """Returns the arguments other than --plugin FILE."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--plugin", action="append", default=[], type=Path)
    options, rest = parser.parse_known_args(arguments)
    files = [str(as_path(path).resolve(strict=True)) for path in options.plugin]
    os.environ[LOCAL_PLUGINS] = os.pathsep.join(filter(None, [os.environ.get(LOCAL_PLUGINS), *files]))
    for source, problem in registry().broken.items():
        complain(f"The plugin {source} did not load, and is left out: {problem}", "yellow")
    return rest


def _dispatch(arguments: list[str], display: Display) -> None:
    if arguments and arguments[0] in VERBS:
        options = verb_parser(arguments[0]).parse_intermixed_args(arguments[1:])
        VERBS[arguments[0]](display, **vars(options))
        return
    parser = get_args_parser()
    options = parser.parse_intermixed_args(arguments)
    if options.overrides and options.overrides[0].isidentifier() and not options.shell_completion:
        raise UserError(f"There is no command '{options.overrides[0]}'. {choices(options.overrides[0], VERBS)}")
    if options.config_path or options.experimental_rerun:
        raise UserError("Give your own configs with --config-dir DIR, and repeat a run with `agentlab resume`.")
    composer = Composer(options.config_dir, options.config_name or "config")
    if not _answer_query(composer, parser, options):
        launch(composer, options.overrides, options.multirun, display)


def _answer_query(composer: Composer, parser: argparse.ArgumentParser, options: argparse.Namespace) -> bool:
    """Print what --help, --cfg, --info or --shell-completion asks for. False if none of them was given."""
    hydra, name, overrides = Hydra("agentlab", composer.loader), composer.name, options.overrides
    with composer.plain_errors(overrides):
        if options.help:
            hydra.app_help(name, parser, options)
        elif options.hydra_help:
            hydra.hydra_help(name, parser, options)
        elif options.cfg:
            hydra.show_cfg(name, overrides, options.cfg, options.package, options.resolve)
        elif options.info:
            hydra.show_info(options.info, name, overrides, RunMode.MULTIRUN if options.multirun else RunMode.RUN)
        elif options.shell_completion:
            hydra.shell_completion(name, overrides)
        else:
            return False
    return True
