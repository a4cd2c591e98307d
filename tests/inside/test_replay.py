import base64
import json
import re
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import agentlab
import hunches
from agentlab.cli.main import main
from agentlab.report import Canvas
from agentlab.report.replay import artists, page, write_replay
from agentlab.report.replay.gif import paint
from agentlab.report.replay.pictures import Frame, pack
from inside_task import corridor
from support import refusal, run_in


def content(folder):
    text = Path(folder, "replay.html").read_text("utf-8")
    return json.loads(zlib.decompress(base64.b64decode(re.search('type="text/plain">(.*?)<', text)[1])))


def series(film, clip, title):
    return clip["series"][[track["title"] for track in film["tracks"]].index(title)][0]


def assert_is_the_test(film, side, run, first=0):
    for trial, scene in enumerate(film["scenes"], first):
        clip = scene["clips"][side]
        assert clip["steps"][-1] + 1 == run.test_arrays["length"][0, trial]
        assert series(film, clip, "Return so far")[0][-1] == pytest.approx(run.test_arrays["fitness"][0, trial], 1e-4)


@pytest.mark.parametrize("change", ["lesion=[alarm]", "control=yoked"])
def test_a_changed_agent_is_shown_beside_the_intact_one_in_the_tests_own_trials(change):
    intact = corridor("intact")
    changed = agentlab.retest("intact", change, "hydra.run.dir=changed")
    assert main(["replay", "changed", "--trial", "3"]) == 0
    film = content("changed")
    assert [scene["label"] for scene in film["scenes"]] == [f"trial {trial}" for trial in range(3, 9)]
    assert_is_the_test(film, 0, intact, 3)
    assert_is_the_test(film, 1, changed, 3)
    differs = (intact.test_arrays["fitness"] != changed.test_arrays["fitness"])[0, 3:9]
    assert film["opening"] == differs.tolist().index(True)


def test_a_task_with_no_picture_has_a_page_and_no_gif():
    written = write_replay(corridor("run", "environment.pictures=none"))
    assert (written.gif, content("run")["size"]) == (None, None)
    assert not Path("run/replay.gif").exists()


def test_a_long_trial_is_thinned_without_losing_its_rewards_or_its_end(capsys):
    run = corridor("run", "environment.steps=20000", "test.trials=2")
    write_replay(run)
    film = content("run")
    assert_is_the_test(film, 0, run)
    (clip,) = film["scenes"][0]["clips"]
    assert 250 < len(clip["steps"]) < 700
    rewards = series(film, clip, "Reward since the moment before")[0]
    assert sum(rewards) == pytest.approx(run.test_arrays["fitness"][0, 0], 1e-4)
    assert main(["replay", "run", "--steps", "10"]) == 0
    assert "first 10 steps" in capsys.readouterr().out
    assert "first 10 steps" in Path("run/replay.html").read_text("utf-8")


def test_pictures_that_do_not_compress_are_thinned_until_the_page_fits(monkeypatch):
    monkeypatch.setattr(page, "MOST_BYTES", 100_000)
    run = corridor("run", "environment.pictures=noise", "environment.steps=12", "test.trials=2")
    assert 30_000 < write_replay(run).page.stat().st_size < 120_000
    assert_is_the_test(content("run"), 0, run)


def test_a_painter_of_whole_images_sees_every_step_of_the_trials_that_it_chose(monkeypatch):
    class Painter:
        channels = ("risky", "wrong")

        def choose(self, record):
            return np.unique(record["risky"][0], return_index=True)[1]

        def paint(self, record, step):
            shocks = (record["wrong"] * record["running"])[: step + 1].sum(0)
            return Image.new("RGB", (90, 90), (int(10 * shocks[1]), int(10 * shocks[0]), 0))

    hook = SimpleNamespace(agentlab_painter=lambda lab: Painter())
    monkeypatch.setattr(artists, "registry", lambda: SimpleNamespace(hook=hook))
    with Image.open(write_replay(corridor("run")).gif) as gif:
        gif.seek(gif.n_frames - 1)
        assert (gif.size, gif.convert("RGB").getpixel((0, 0))) == ((90, 90), (140, 0, 0))
    assert [scene["clips"][0]["steps"][-1] for scene in content("run")["scenes"]] == [29, 19]


def test_mistakes_are_named(capsys):
    corridor("run", "environment.pictures=broken")
    assert re.search(r"Corridor.draw .*inside_task.py, line \d+.*no such colour", refusal(capsys, "replay", "run"))
    assert "0 to 119" in refusal(capsys, "replay", "run", "--trial", "120")


def test_the_canvas_has_y_upwards_and_images_the_right_way_up():
    canvas = Canvas()
    canvas.view(0, 4, 0, 4)
    canvas.rectangle(0, 0, 1, 2, "red")
    canvas.circle(3, 1, 0.5, (0, 0, 1))
    canvas.circle(np.nan, 1, 9)
    canvas.line(0, 3.5, 1, 3.5, "#00ff00", 6)
    canvas.image(np.array([[0.0, 1.0], [0.2, 0.6]]), 2, 2)
    frame = Frame([pack(canvas)])
    image = Image.new("RGB", (2 * frame.size[0], 2 * frame.size[1]), "yellow")
    paint(image, frame.pictures([canvas])[0])
    expected = {(0.5, 1.9): "ff0000", (0.5, 2.1): "ffff00", (3, 1.4): "0000ff", (3.4, 1.4): "ffff00"}
    expected |= {(0.5, 3.5): "00ff00", (2.5, 3.5): "000000", (3.5, 3.5): "ffffff", (2.5, 2.5): "333333"}
    found = {
        (x, y): bytes(image.getpixel((x / 4 * image.width, (1 - y / 4) * image.height))).hex() for x, y in expected
    }
    assert found == expected


def test_a_brief_event_survives_thinning():
    run = corridor("run", "environment.steps=3000", "test.trials=1")
    write_replay(run)
    film, noise = content("run"), agentlab.record(run)["noise.0"].to_numpy()
    (clip,) = film["scenes"][0]["clips"]
    (_, least, greatest) = clip["series"][
        [track["title"] for track in film["tracks"]].index("Senses, as the agent acted")
    ]
    stretches = np.split(noise, np.array(clip["steps"][:-1]) + 1)
    assert len(stretches) < len(noise) / 3
    assert least[0] == pytest.approx([own.min() for own in stretches], rel=1e-4)
    assert greatest[0] == pytest.approx([own.max() for own in stretches], rel=1e-4)


def test_the_grid_shows_its_path_its_values_and_the_senses_of_its_picture():
    run = run_in("run", "environment=grid", "controller=tabular", "learner=none", "lifetime=60")
    write_replay(run, age=59)
    film, last = content("run"), agentlab.record(run, channels=["row", "column", "q_values"]).query("age == 59")
    (clip,) = film["scenes"][0]["clips"]
    rows, columns = (own[:-1] for own in series(film, clip, "Senses"))
    assert (rows, columns) == (last.row.tolist()[:-1], last.column.tolist()[:-1])
    shapes = clip["pictures"][-1]
    assert max(len(numbers) for kind, numbers, *_ in shapes if kind == "line") == 2 * min(len(last), 25)
    best = last.filter(like="q_values").iloc[-1].to_numpy().reshape(-1, 4).max(1)
    assert f"{best[0]:z.2f}" in [text for kind, *_, text in shapes if kind == "text"]


def test_a_feelings_plot_and_bar_span_its_declared_bounds():
    hunches.register()
    written = write_replay(run_in("run", *hunches.HUNCHES, "affect._hunch.rate=0.25"))
    assert [track["span"] for track in content("run")["tracks"] if track["title"] == "Feelings"] == [[0, 1]]
    with Image.open(written.gif) as gif:
        pixels = np.asarray(gif.convert("RGB"), int)
    filled, empty = ((np.abs(pixels - colour).max(2) < 8).sum(1) for colour in ((0x00, 0x72, 0xB2), (0xE8,) * 3))
    assert filled.max() / (filled + empty)[filled.argmax()] == pytest.approx(0.25, abs=0.02)


def test_each_agents_world_is_drawn_with_its_own_settings():
    @agentlab.register
    class Sized(hunches.Doors):
        option = "_sized_doors"

        def draw(self, tick, canvas):
            canvas.circle(0, 0, self.pay)

    hunches.register()
    lab = agentlab.compose(*hunches.HUNCHES, "environment=_sized_doors", "agents=3", "vary={environment.pay:[2,5,9]}")
    batch, artist = lab.batch(lab.origin[None], 3), artists.drawing(lab)
    batch.step()
    assert [artist(batch, agent, 0).shapes[0].numbers[2] for agent in range(3)] == [2, 5, 9]
