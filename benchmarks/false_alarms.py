"""How often a report claims an effect, in simulated studies with none and with one."""

import sys
import tempfile
from pathlib import Path

from agentlab import Table

STUDIES = 500


def rates():
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from studies import DESIGNS, Studies

    with tempfile.TemporaryDirectory() as folder:
        studies = Studies(folder)
        rows = [
            [design.replace("_", " "), *(f"{studies.rate(design, effect, STUDIES):.1%}" for effect in (0, 1))]
            for design in DESIGNS
        ]
    note = f"Of {STUDIES} studies each. A true rate of 5% gives 3.2% to 7.0% in 19 such tables of 20."
    return Table("Reports that claim an effect", ["design", "with no effect", "with one"], rows, note)
