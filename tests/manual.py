"""Follows a page of the manual as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT

DOCS = ROOT / "docs"


def bash(script, programs=Path(sys.executable).parent):
    env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def follow(page, shell=bash):
    """Runs the page's blocks in order in one shell, and returns what they print.

    A Python block that opens with `# NAME.py` is saved under that name, or added to that file if it is "continued".
    Any other is run.
    """
    script = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
        if language == "sh":
            script.append(text)
        elif language == "python":
            named = re.match(r"# (\S+\.py)(, continued)?\n", text)
            reader = f"cat {'>>' if named[2] else '>'} {named[1]}" if named else "python -"
            script.append(f"{reader} <<'BLOCK'\n{text}BLOCK")
    return shell("\n".join(script))
