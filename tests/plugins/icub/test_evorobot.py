import json
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from agentlab_icub.evorobot import read_genomes
from support import outside_data, refusal

ONLY_TEST = ("+experiment=fear", "arch=rnn_notime", "learner.generations=0")


def first_genome(name):
    text = (outside_data("evorobot") / name).read_text()
    Path(name).write_text(text[: text.index("END")] + "END\n")
    return name


def genome_text(genes):
    return "GENOTYPE 0 0\n" + "".join(f"{gene}\n" for gene in genes) + "END\n"


@pytest.mark.parametrize("protocol", ["paper", "released"])
@pytest.mark.parametrize("seed", range(1, 6))
def test_the_authors_genomes_score_as_expected(protocol, seed):
    name = first_genome(f"G4999P0S{seed}.gen")
    assert main([*ONLY_TEST, f"protocol={protocol}", f"init={name}", "test.trials=10000", "hydra.run.dir=run"]) == 0
    expected = json.loads((outside_data("evorobot") / "expected.json").read_text())[name][protocol]
    found = json.loads(Path("run/result.json").read_text())["test"]
    for key, value in expected.items():
        assert found[key] == pytest.approx(value, abs=0.12 if key == "fitness" else 0.35)


def test_a_lesion_of_the_sensations_removes_discrimination():
    intact = agentlab.run(*ONLY_TEST, "protocol=released", f"init={first_genome('G4999P0S1.gen')}")
    lesioned = agentlab.retest(intact.folder, "lesion=[sensations]").test
    assert intact.test["SS"] - intact.test["SD"] > 4
    assert abs(lesioned["SS"] - lesioned["SD"]) < 0.5
    assert abs(lesioned["DD"] - lesioned["DS"]) < 0.5


def test_genes_land_where_the_format_says():
    wiring = agentlab.compose("+experiment=fear", "arch=rnn").wiring
    genes = np.full(1564, 127)
    genes[[0, 23, 24 + 52 + 49, 24 + 51, 24 + 1040 + 1, 24 + 1440 + 20]] = [0, 255, 63, 191, 95, 159]
    Path("one.gen").write_text(genome_text(genes))
    blocks = wiring.split(read_genomes(Path("one.gen"), wiring)[0])
    assert blocks["hidden_bias"][0] == 5 - 10 / 256
    assert blocks["output_bias"][3] == -5
    assert blocks["input_weights"][1, wiring.inputs.index("safety")] == 2.5
    assert blocks["input_weights"][0, wiring.inputs.index("clock")] == -2.5
    assert blocks["recurrent_weights"][0, 1] == 1.25
    assert blocks["output_weights"][1, 0] == -1.25
    assert sum(np.count_nonzero(block) for block in blocks.values()) == 6


def test_a_file_as_people_save_it():
    wiring = agentlab.compose(*ONLY_TEST).wiring
    text = genome_text(np.arange(1544) % 256)
    Path("clean.gen").write_text(text)
    Path("é saved.GEN").write_bytes(("\ufeff\n" + text.lower().replace("\n", " \r\n\r\n")).encode())
    run = agentlab.run(*ONLY_TEST, "init=é saved.GEN", "test.trials=10")
    assert np.array_equal(run.champions, read_genomes(Path("clean.gen"), wiring))


@pytest.mark.parametrize(
    ("text", "arch", "message"),
    [
        (genome_text([1] * 1544), "rnn", "1,544 genes, but this architecture takes 1,564"),
        (genome_text([1] * 1544)[:-4], "rnn_notime", "cut off"),
        (genome_text([1, 256]), "rnn_notime", "line 3: expected a gene from 0 to 255"),
        ("", "rnn_notime", "empty"),
        ("\x1b[2J", "rnn_notime", r"found '\x1b[2J'"),
    ],
    ids=["size", "cut", "range", "empty", "escape"],
)
def test_a_bad_file_is_refused(capsys, text, arch, message):
    Path("bad.gen").write_text(text)
    assert message in refusal(capsys, "+experiment=fear", f"arch={arch}", "init=bad.gen")
    assert not Path("outputs").exists()
