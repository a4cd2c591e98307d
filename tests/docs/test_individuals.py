"""The page on individuals runs as it stands, and gives what its text says."""

import sys
from pathlib import Path

import pandas as pd
import pytest

from levers import table
from manual import follow


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are written for a POSIX shell")
def test_mood_as_momentum():
    follow("individuals.md")
    people = pd.read_csv("people/agents.csv")
    assert (len(people), *people.columns[:3]) == (500, "agent", "affect.mood.bias", "affect.mood.rate")
    rows = {(row["setting"], row["result"]): row for row in table("people/report", "rank-correlations")}
    assert rows["affect.mood.bias", "swing"]["ρ low"] > 0.3
    assert rows["affect.mood.bias", "fitness"]["corrected p"] > 0.05

    assert list(Path("worlds/report").glob("*results-by-volatility-and-mood-bias.png"))
    rows = {(row["term"], row["result"]): row for row in table("worlds/report", "trends")}
    assert rows["volatility and mood bias, jointly", "fitness"]["change high"] < 0

    phases = {row["result"]: row["change mean"] for row in table("trauma/report", "difference-from")}
    runs = {(row["condition"], row["result"]): row["change mean"] for row in table("chain/report", "difference-from")}
    assert phases["chose_left in home (phase 1)"] == 0
    assert phases["chose_left in home (phase 3)"] < -0.3
    assert runs["run 3, shock 3 in run 2", "chose_left"] == pytest.approx(
        phases["chose_left in home (phase 3)"], abs=0.07
    )
