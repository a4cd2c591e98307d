"""The verbs for plugin authors."""

import inspect
from pathlib import Path

from agentlab.cli.console import print_table, say
from agentlab.cli.progress import Display
from agentlab.cli.verbs.arguments import Arguments
from agentlab.config.compose import Composer
from agentlab.config.schema import defaults
from agentlab.discovery.registry import registry
from agentlab.extend import check as checker
from agentlab.support.errors import UserError
from agentlab.support.tables import Table

KINDS = ("affect", "environment", "body", "controller", "learner")


def plugins(display: Display, name: str | None) -> None:
    """List the parts on offer, or the keys of one."""
    Composer()  # refuses options that clash
    parts = registry().offered()
    if name is None:
        rows = [[part.title(), registry().sources[part], (part.__doc__ or "").partition("\n")[0]] for part in parts]
        print_table(Table("Parts", ["option", "plugin", "what it is"], rows))
        return
    for part in checker.named(parts, name):
        values = defaults(part)
        keys = [
            [key, str(values[key]), field.description or ""]
            for key, field in part.model_fields.items()
            if key in values
        ]
        print_table(Table(part.title(), ["key", "default", "meaning"], keys, inspect.cleandoc(part.__doc__ or "")))


def new_plugin(display: Display, package: str, kind: str) -> None:
    """Write an installable package with a working part and a test."""
    from agentlab.extend.scaffold import write_plugin

    folder = write_plugin(package, kind, Path())
    say(f"Wrote {folder}/. Next:\n  pip install -e ./{folder}\n  agentlab check {package}")


def check(display: Display, name: str | None, overrides: list[str], program: bool) -> None:
    """Try one part, or all, against the rules of its interface. Overrides name the experiment to try it in."""
    failed = [] if name else list(registry().broken)
    for part in checker.checkable(name):
        findings = checker.check(part, *overrides)
        problems = [f"\n  {rule}: {problem}" for rule, problem in findings.items() if problem]
        skipped = f"; does not apply: {', '.join(findings.skipped)}" if findings.skipped else ""
        say(
            f"{part.title()}: "
            + ("FAILED" + "".join(problems) if problems else f"passed {len(findings)} checks{skipped}")
        )
        if findings.way:
            say(f"  {findings.way}", "dim")
        if program and findings.program:
            say(f"\n{findings.program}")
        failed += [part.title()] * bool(problems)
    if failed:
        raise UserError(f"{', '.join(failed)} did not pass.")


VERBS = (
    plugins,
    new_plugin,
    check,
)
ARGUMENTS: Arguments = {
    "package": (["package"], {"metavar": "NAME"}),
    "name": (["name"], {"nargs": "?", "help": "an option, or KIND=OPTION"}),
    "program": (["--program"], {"action": "store_true", "help": "print what the compiler makes of its methods"}),
    "kind": (["--kind"], {"choices": KINDS, "default": "affect"}),
}
