"""How a verb's parameters are typed on the command line."""

from pathlib import Path
from typing import Any

# By a parameter's name: its flags, and the options for argparse.
Arguments = dict[str, tuple[list[str], dict[str, Any]]]
COMMON: Arguments = {
    "folder": (["folder"], {"type": Path}),
    "overrides": (["overrides"], {"nargs": "*", "help": "key=value"}),
}
