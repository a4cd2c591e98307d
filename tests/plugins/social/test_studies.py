"""The three social tasks against independent figures, and the tools for looking at their players."""

import base64
import json
import re
import zlib

import numpy as np
import pytest
from scipy.stats import binomtest

import agentlab
from agentlab.cli.main import main
from agentlab.report.replay import write_replay
from agentlab.report.scan import read_scan
from doors import lives_of
from support import run_in

# The per cent of 10,000 lives of a plain loop that end in CC, CD, DC and DD.
PLAIN_LOOP = {
    ("prisoner", "none", "guilt"): (0.1, 0.1, 49.6, 50.2),
    ("volunteer", "none", "equality"): (35.4, 27.1, 19.4, 18.2),
    ("stag", "equality", "guilt"): (66.1, 2.5, 18.0, 13.4),
}
ALARM = ("+experiment=alarm", "learner.generations=30", "learner.relatedness=1", "test.trials=40")


@pytest.mark.parametrize(("game", "first", "second"), PLAIN_LOOP)
def test_a_dilemma_ends_as_in_a_plain_loop(game, first, second):
    seats = f"player0.affect={first}", f"player1.affect={second}"
    results = lives_of(agentlab.compose("+experiment=dilemma", f"environment.game={game}", *seats)).measures
    for ending, share in zip(("CC", "CD", "DC", "DD"), PLAIN_LOOP[game, first, second], strict=True):
        assert binomtest(int(results[f"ending.{ending}"].sum()), 1000, share / 100).pvalue > 0.001, ending


def test_an_owner_feeds_its_partner_only_if_it_feels_the_hunger():
    def test_of(*overrides):
        return agentlab.run("+experiment=sharing", "learner.steps=25000", *overrides).test

    selfish, feeling = test_of("affect.empathy.weight=0", "test.trials=2000"), test_of()
    assert (selfish["survival"], selfish["passes"]) == pytest.approx((14.5, 0), abs=0.7)  # by the exact Markov chain
    assert feeling["survival"] > 1900


def test_tables_replays_and_scans_show_every_player():
    run = run_in("run", *ALARM, "player2.lesion=[others_fear]")
    trials, steps = (agentlab.record(run, by, trials=40) for by in ("trial", "step"))
    for name in ("fitness", "player2.fitness", "player3.length", "player1.caught"):
        assert trials[name].to_numpy() == pytest.approx(run.test_arrays[name][0])
    taken = steps.groupby("trial")["player3.fear"].count()
    assert taken.tolist() == run.test_arrays["player3.length"][0].tolist() != [30] * 40
    assert (steps["player2.others_fear"].max(), steps["player1.others_fear"].max() > 0) == (0, True)
    assert [name for name in agentlab.record(run, channels=["fear", "diving"]) if "." in name] == [
        f"player{player}.fear" for player in range(4)
    ]

    data = re.search(r'id="data"[^>]*>([^<]+)<', write_replay(run).page.read_text())[1]
    film = json.loads(zlib.decompress(base64.b64decode(data)))
    assert film["sides"] == ["intact", "lesion: player2.others_fear"]
    assert {"player3", "player3.fear"} <= {label for track in film["tracks"] for label in track["labels"]}
    last_returns = [own[-1] for own in film["scenes"][0]["clips"][1]["series"][1][0]]
    assert last_returns == pytest.approx([run.test_arrays[f"player{seat}.fitness"][0, 0] for seat in range(4)], 1e-4)

    assert main(["scan", "run"]) == 0
    scan = read_scan(agentlab.load("run"))
    effects = dict(zip(scan.units, scan.effects[..., 0], strict=True))
    assert not effects["player2.others_fear"].any()
    own = effects["player0.shown_fear"][scan.behaviours.index("player0.fitness")]
    assert own == pytest.approx(0.5 * run.test["player0.display"], rel=0.5)
    assert not np.array_equal(effects["fear"], effects["player0.fear"])
