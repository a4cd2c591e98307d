"""A built wheel in an environment of its own, outside the checkout, as a plugin author has it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import agentlab
from agentlab.cli.verbs.extending import KINDS
from manual import follow
from support import ROOT, posix


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in ("agentlab", "conf", "plugins"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def shell(wheel, tmp_path_factory):
    """It borrows the dependencies as a plain path, which leaves an editable agentlab out."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home)
    next(home.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (home / "bin/pip").write_text('#!/bin/sh\nexec python -m pip "$@" --quiet --no-index --no-build-isolation\n')
    (home / "bin/pip").chmod(0o755)

    def run(script):
        env = os.environ | {"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}", "AGENTLAB_PLUGINS": ""}
        done = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(f"cd {home}; pip install --no-deps --ignore-installed {wheel}")
    assert str(home) in run(f"cd {home}; python -c 'import agentlab_icub; print(agentlab_icub.__file__)'")
    return run


def test_the_wheel_holds_every_file(wheel):
    packed = set(zipfile.ZipFile(wheel).namelist())
    for folder, prefix in (("agentlab", "agentlab/"), ("conf", "agentlab_conf/"), ("plugins", "")):
        files = [path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        assert {prefix + path.relative_to(ROOT / folder).as_posix() for path in files} <= packed


@posix
def test_a_generated_plugin_of_each_kind_installs_conforms_and_sweeps(shell):
    shell("\n".join(f"agentlab new-plugin my_{kind} --kind {kind}" for kind in KINDS))
    assert len(Path("my_affect/agentlab_my_affect.py").read_text().splitlines()) <= 30
    shell("pip install ./my_*; python -m pytest -q my_*")
    listed = shell("agentlab --help; agentlab plugins; COMP_LINE='agentlab affect=my' agentlab -sc query=bash")
    assert listed.count("affect=my_affect") == 2
    assert all(listed.count(f"my_{kind}") >= 3 for kind in KINDS)
    chosen = " ".join(f"{kind}=my_{kind}" for kind in KINDS)
    shell(f"agentlab -m {chosen} learner.generations=20 seed=0,1 hydra/launcher=joblib hydra.sweep.dir=sweep")
    assert (agentlab.load("sweep").results["fitness"] > 0.85).all()


@posix
def test_the_page_on_plugins_works_from_an_empty_folder(shell):
    assert "learner=climb: passed" in follow("plugins.md", shell)
    best = agentlab.load("climbed").score
    assert f"The highest score is {best:.2f}." in Path("climbed/report.html").read_text("utf-8")


def test_the_shipped_champion_can_be_tested_and_replayed(shell):
    shell("agentlab +experiment=champion test.trials=200 hydra.run.dir=champion; agentlab replay champion")
    run = agentlab.load("champion")
    assert min(run.test["SS"], run.test["DD"]) > 10
    assert Path("champion/replay.gif").exists()
