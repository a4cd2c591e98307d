"""Writes an installable plugin with one working part and its test."""

import keyword
import re
from pathlib import Path

from agentlab.discovery.registry import registry
from agentlab.engine.declarations import TICK_NAMES
from agentlab.support.errors import UserError
from agentlab.support.templating import render


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    if (
        not re.fullmatch(r"[a-z](?:[a-z0-9_]{0,40}[a-z0-9])?", name)
        or keyword.iskeyword(name)
        or name in (*TICK_NAMES, "null", "none", "true", "false")
    ):
        raise UserError(f"'{name}' cannot name a plugin. Use a free word in small letters, like my_{kind}.")
    if name in registry().parts[kind] or any(source.startswith(f"{name} (") for source in registry().sources.values()):
        raise UserError(f"An installed plugin is called {name} or offers {kind}={name} already. Choose another name.")
    folder, module = parent / name, f"agentlab_{name}"
    if folder.exists():
        raise UserError(f"{folder} exists already. Choose another name, or move it away.")
    values = {"name": name, "kind": kind, "module": module, "cls": name.title().replace("_", "") + kind.title()}
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}.py": f"{kind}.py",
        f"test_{name}.py": "test.py",
    }
    folder.mkdir()
    for file, template in files.items():
        (folder / file).write_text(render(template, **values), "utf-8")
    return folder
