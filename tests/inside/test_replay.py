import base64
import json
import os
import re
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import agentlab
from agentlab.cli.main import main
from agentlab.report import Canvas
from agentlab.report.replay import artists, page, write_replay
from agentlab.report.replay.gif import _paint
from agentlab.report.replay.pictures import Frame, pack
from inside_task import HOSTILE, ONSET, corridor
from support import refusal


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
    _paint(image, frame.pictures([canvas])[0])
    expected = {(0.5, 1.9): "ff0000", (0.5, 2.1): "ffff00", (3, 1.4): "0000ff", (3.4, 1.4): "ffff00"}
    expected |= {(0.5, 3.5): "00ff00", (2.5, 3.5): "000000", (3.5, 3.5): "ffffff", (2.5, 2.5): "333333"}
    found = {
        (x, y): bytes(image.getpixel((x / 4 * image.width, (1 - y / 4) * image.height))).hex() for x, y in expected
    }
    assert found == expected


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update disable-sync"
    for flag in [*flags.split(), "disable-quic", *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


def test_the_page_works_offline_by_keyboard_and_keeps_text_as_text(browser):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    corridor("intact")
    run = agentlab.retest("intact", "lesion=[alarm]", "hydra.run.dir=changed")
    Path("changed").rename("a &amp; b")
    alone = shutil.copy(write_replay(agentlab.Run("a &amp; b")).page, "alone.html")
    assert run.test["fitness"] != agentlab.Run("intact").test["fitness"]

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()

    def texts(selector):
        return [element.text for element in browser.find_elements("css selector", selector)]

    def colour(x, y):
        script = "const c = document.querySelector('.world'); return [...c.getContext('2d').getImageData(%s).data]"
        return browser.execute_script(script % f"{x} * c.width, {1 - y} * c.height, 1, 1")[:3]

    browser.get(Path(alone).resolve().as_uri())
    WebDriverWait(browser, 30).until(lambda _: texts("#step") == ["step 0 of 19"])  # a risky trial comes first
    assert texts("h1") == ["Replay of a &amp; b"]
    press(*[Keys.RIGHT] * (ONSET + 5), Keys.LEFT)
    assert texts("h2") == [f"intact step {ONSET + 4}", f"lesion: alarm step {ONSET + 4}"]
    assert [text for text in texts(".key") if text.startswith("alarm")] == ["alarm0.5", "alarm0"]
    assert (colour(0.25, 0.1), colour((ONSET + 5) / 30, 0.5)) == ([255, 0, 0], [0, 0, 255])

    press(Keys.SPACE)
    WebDriverWait(browser, 30).until(lambda _: texts(".status") == ["step 19, ended"] * 2)
    assert texts("#play") == ["Play"]
    press(Keys.HOME)
    assert texts("#step") == ["step 0 of 19"]

    film = content("a &amp; b")
    safe = next(index for index, scene in enumerate(film["scenes"]) if scene["clips"][0]["steps"][-1] == 29)
    press("n" * ((safe - film["opening"]) % 6), Keys.END)
    assert (texts("#step"), colour(0.25, 0.1)) == (["step 29 of 29"], [0, 255, 0])
    press(Keys.TAB, Keys.TAB, Keys.LEFT, Keys.TAB)
    assert (texts("#step"), browser.switch_to.active_element.get_attribute("id")) == (["step 28 of 29"], "trial")

    assert HOSTILE in [shape[3] for shape in film["scenes"][0]["clips"][0]["pictures"][0]]
    assert not browser.find_elements("css selector", "img")
    assert browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)") == []
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
