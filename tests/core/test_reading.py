"""Damaged files, keys that were added, and output that cannot hold every character."""

import io
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml

import agentlab
from agentlab.cli.console import print_table, tolerate_any_encoding
from agentlab.support import files
from own_task import TASK, edit, own_task  # noqa: F401
from support import ROOT, run_in


def released(study):
    shutil.copytree(ROOT / "tests/fixtures/format1" / study, study)


@pytest.mark.usefixtures("own_task")
def test_keys_that_were_added_since_take_the_value_of_that_time():
    run_in("run", *TASK)
    edit(
        "    target: float",
        "    earlier_defaults = {'wind': 0.0}\n    wind: float = 1\n    sun: int = 2\n    target: float",
    )
    path = Path("run/.hydra/config.yaml")
    config = yaml.safe_load(path.read_text()) | {"engine": "numpy"}
    del config["lesion"]
    path.write_text(yaml.safe_dump(config))
    run = agentlab.Run("run")
    assert (run.lab.environment.wind, run.lab.environment.sun, run.edited) == (0, 2, [])
    assert (run.config["engine"], run.config["lesion"]) == ("auto", [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".hydra/config.yaml", "a: " + "[" * 200_000),
        (".hydra/config.yaml", "a: &a [1]\nb: [*a, *a]"),
        (".hydra/config.yaml", "seed: 2020-13-45"),
        (".hydra/config.yaml", "affect: {}"),
        (".hydra/hydra.yaml", "hydra: [1]"),
        (".hydra/provenance.json", "{}"),
        ("result.json", "[" * 200_000),
        ("result.json", '{"format": 1, "status": "done", "iterations": 2, "timings": {"seconds": 1}}'),
        ("result.json", '{"format": 1, "status": "running", "iterations": "2"}'),
        ("metrics.csv", "generation;best;mean\n0;1;2\n"),
    ],
    ids=lambda value: value[:24],
)
def test_a_damaged_file_is_named(name, text):
    released("fear")
    Path("fear", name).write_text(text)
    with pytest.raises(agentlab.UserError, match=Path(name).name):
        agentlab.Run("fear").caveats, agentlab.Run("fear").metrics


@pytest.mark.parametrize(
    ("kind", "shape", "size", "reason"),
    [
        ("<f4", (10**12,), 16, "not the size"),
        ("<U0", (10**12,), 0, "not the size"),
        ("|O", (1,), 8, "pickled"),
        ("|u1", (3_000_000,), 3_000_000, "more than fits in memory"),
    ],
)
def test_an_array_is_checked_before_room_is_made_for_it(monkeypatch, kind, shape, size, reason):
    monkeypatch.setattr(files, "available_memory", lambda: 2_000_000)
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": kind, "fortran_order": False, "shape": shape})
        member.write(bytes(size))
    with pytest.raises(agentlab.UserError, match=reason):
        agentlab.read_arrays("a.npz")


def test_what_numpy_saves_is_read_as_it_was():
    arrays = {"f": np.eye(3, 2, order="F"), "none": np.zeros((0, 5)), "text": np.array(""), "zeros": np.zeros(10**6)}
    np.savez_compressed("a.npz", **arrays)
    np.testing.assert_equal(agentlab.read_arrays("a.npz"), arrays)


def test_output_in_cp1252_spells_out_what_it_lacks(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True))
    print_table(agentlab.Table("Mean ρ", ["ρ", "café"], [["−1", "恐"]], "ρ ≥ 0"))
    tolerate_any_encoding()
    print("a plugin's λ")
    text = written.getvalue().decode("cp1252")
    assert all(words in text for words in ("Mean rho", "café", "-1", "\\u6050", "rho >= 0", "a plugin's lambda"))


def test_an_absurd_setting_is_refused_in_words():
    released("fear")
    path = Path("fear/.hydra/config.yaml")
    path.write_text(path.read_text().replace("separation: 40.0", "separation: 1.0e+308"))
    with pytest.raises(agentlab.UserError):
        _ = agentlab.Run("fear").lab
