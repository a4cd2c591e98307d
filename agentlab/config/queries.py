"""Hydra's command line: its flags, and those among them that print something instead of running."""

import argparse

from hydra.types import RunMode

from agentlab.config.compose import Composer
from agentlab.config.hydra_private import Hydra, get_args_parser


def argument_parser() -> argparse.ArgumentParser:
    """The parser of Hydra's own flags and overrides."""
    return get_args_parser()


def answer_query(composer: Composer, parser: argparse.ArgumentParser, options: argparse.Namespace) -> bool:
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
