"""Reports and replays as a reader meets them: in two browsers, on a phone and on a desk, and in LaTeX."""

import base64
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver

import agentlab
from agentlab import Estimate, Table
from agentlab.cli.main import main
from agentlab.report import PValue, Section
from agentlab.report.page import write_page
from agentlab.report.replay import write_replay
from inside_task import ONSET, corridor
from support import run_in

Keys = webdriver.Keys
WIDE = Table(
    "Wide",
    ["condition", *(f"a result of number {index}" for index in range(14))],
    [
        [f"a condition with a long name, number {row}", *[Estimate(-128.848, -148.875, -108.82, 5)] * 14]
        for row in range(90)
    ],
)
WORDY = Table(
    "Wordy", ["key", "value", "p"], [["affect.pavlovian." + "x" * 50, "S.x.#W" * 30 + " and so on" * 40, PValue(0)]] * 6
)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Each page has travelled alone, without its folder."""
    made, alone = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("alone")
    intact = corridor(made / "intact", 'note="<script>document.title=1</script> [bold]$x^$"')
    agentlab.retest(intact.folder, "lesion=[alarm]", f"hydra.run.dir={made}/changed")
    agentlab.retest(intact.folder, "control=yoked", f"hydra.run.dir={made}/yoked")
    changed = (made / "changed").rename(made / "a &amp; b")
    assert main(["scan", str(intact.folder)]) == 0
    assert main(["report", str(intact.folder), str(made / "yoked"), "--by", "risky"]) == 0
    renewal = run_in(made / "renewal", "+experiment=conditioning", "design=renewal")
    found = {
        "report": intact.folder / "report.html",
        "tables": write_page(made, "tables", "Tables", [Section("Awkward", [WIDE, WORDY])]),
        "pair": write_replay(agentlab.Run(changed)).page,
        "renewal": write_replay(renewal).page,
    }
    return {name: Path(shutil.copy(page, alone / f"{name}.html")) for name, page in found.items()} | {"made": made}


def test_a_replay_works_by_keyboard_and_keeps_text_as_text(reader, pages):
    def colour(x, y):
        pixel = f"[...it.getContext('2d').getImageData({x} * it.width, {1 - y} * it.height, 1, 1).data]"
        return reader.each(".world", pixel)[0][:3]

    reader.open(pages["pair"], ".cursor")
    assert (reader.texts("h1"), reader.texts("#step")) == (["Replay of a &amp; b"], ["step 0 of 19"])
    reader.press(*[Keys.RIGHT] * (ONSET + 5), Keys.LEFT)
    assert reader.texts("h2") == [f"intact step {ONSET + 4}", f"lesion: alarm step {ONSET + 4}"]
    assert [text for text in reader.texts(".key") if text.startswith("alarm")] == ["alarm0.5", "alarm0"]
    assert (colour(0.25, 0.1), colour((ONSET + 5) / 30, 0.5)) == ([255, 0, 0], [0, 0, 255])
    reader.press(Keys.END, Keys.LEFT, Keys.LEFT, Keys.SPACE)
    reader.wait(lambda: reader.texts(".status") == ["step 19, ended"] * 2)
    assert reader.texts("#play") == ["Play"]
    assert not reader.all("img")  # the picture has a text that tries to be one
    assert (
        reader.js("return performance.getEntriesByType('resource').filter((it) => !it.name.startsWith('data'))") == []
    )

    # Both sides are in view, in the pictures and in each plot.
    reader.js("document.querySelector('.stage').scrollIntoView(); scrollBy(0, -controls.offsetHeight)")
    assert all(reader.each(".world", "it.getBoundingClientRect().bottom <= innerHeight"))
    tops = np.reshape(reader.each(".plot", "it.getBoundingClientRect().top"), (2, -1))
    assert np.abs(tops[1] - tops[0]).max() < 160
    assert reader.fits()


def test_a_replay_keeps_its_keys_after_a_menu_and_its_place_after_back(reader, pages):
    reader.open(pages["pair"], ".cursor")
    reader.js("trial.focus(); trial.selectedIndex = 4; trial.dispatchEvent(new Event('change'))")
    reader.press(Keys.END, Keys.HOME, Keys.RIGHT, Keys.RIGHT, Keys.RIGHT)
    before = reader.each("#trial", "it.value"), reader.texts(".status")
    assert before == (["trial 4"], ["step 3"] * 2)
    reader.wait(lambda: reader.driver.current_url.endswith("#4-3"))
    reader.driver.get(pages["tables"].as_uri())
    reader.driver.back()
    reader.wait(lambda: reader.all(".cursor"))
    assert (reader.each("#trial", "it.value"), reader.texts(".status")) == before


def test_a_replay_works_by_touch_and_a_heat_map_by_key(reader, pages):
    reader.open(pages["pair"], ".cursor")
    reader.touch(reader.all(".plot")[2], 0.9, 0.5, rise=100)
    assert reader.texts("#step") == ["step 0 of 19"]
    reader.js("scrollTo(0, 0)")
    units = "select[aria-label='Row of Units: hidden']"
    reader.js("arguments[0].focus()", reader.all(units)[0])
    reader.press(Keys.DOWN, Keys.DOWN)
    assert reader.each(units, "it.value") == ["hidden.2"] * 2
    reader.touch(reader.all("canvas[aria-label='Units: hidden over time']")[0], 10 / 19, 5.5 / 8)
    reader.wait(lambda: reader.texts("#step") == ["step 10 of 19"])
    assert reader.each(units, "it.value") == ["hidden.5"] * 2


def test_a_life_of_one_step_trials_is_the_timeline(reader, pages):
    def fear():
        return float(next(text for text in reader.texts(".key") if text.startswith("fear")).removeprefix("fear"))

    reader.open(pages["renewal"], ".cursor")
    assert reader.texts("#step") == ["trial 1 of 42"]
    reader.press(*[Keys.RIGHT] * 19)
    learnt = fear()
    reader.press(*[Keys.RIGHT] * 20)
    assert fear() < 0.05 < 0.95 < learnt
    reader.press(Keys.SPACE)
    reader.wait(lambda: reader.texts("#step") == ["trial 42 of 42"])
    assert fear() > 0.5
    blues = "it.getContext('2d').getImageData(0, 0, it.width, it.height).data.filter((_, at) => at % 4 == 2)"
    assert min(reader.each(".plot canvas", f"{blues}.filter((blue) => blue > 150 && blue < 215).length")[:3]) > 50


def test_a_report_can_be_read_and_holds_its_files(reader, pages):
    reader.open(pages["report"])
    text = reader.texts("body")[0]
    assert "<script>document.title=1</script> [bold]$x^$" in text
    assert not reader.all("script")
    assert "Under the yoked control, " in text
    assert re.search("Both selective and needed|No unit was shown to be both", text)
    titles = reader.each("h3", "it.firstChild.textContent")
    assert len(set(titles)) == len(titles) > 12
    assert reader.fits()
    for shown, natural, source in reader.each("img", "[it.width, it.naturalWidth, it.src]"):
        points = re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", base64.b64decode(source.partition(",")[2]).decode())
        assert min(map(float, points)) * 4 / 3 * shown / natural >= 9
    files = {path.name: path.read_bytes() for path in (pages["made"] / "intact/report").iterdir()}
    assert ("fitness" in reader.each("tbody th", "it.innerText")[0]) == (reader.width == 390)  # the pinned name
    links = reader.each("h3 a", "[it.download, it.href]")
    assert {name: base64.b64decode(address.partition(",")[2]) for name, address in links} == files


def test_a_table_fits_a_desk_and_keeps_its_names_in_view_on_a_phone(reader, pages):
    reader.open(pages["tables"])
    reader.each("details", "it.open = true")
    overflows = reader.each(".scroll", "(it.scrollLeft = 1000, it.scrollTop = 500, it.scrollLeft)")
    assert any(overflows) == (reader.width == 390)
    assert reader.fits()
    corner = "it.closest('.scroll').getBoundingClientRect()"
    assert set(reader.each("tbody th", f"Math.round(it.getBoundingClientRect().left - {corner}.left)")) == {0}
    assert set(reader.each("thead th", f"Math.round(it.getBoundingClientRect().top - {corner}.top)")) == {0}
    assert set(WIDE.columns) <= set(reader.texts("thead th"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_every_table_fits_an_a4_page(pages):
    tables = [*pages["made"].glob("intact/*/*.tex"), *pages["made"].glob("tables/*.tex")]
    assert len(tables) > 10
    body = "\n\n".join(path.read_text("utf-8") for path in tables)
    assert "corrected" in body
    document = rf"\documentclass[a4paper]{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    Path("paper.tex").write_text(document, "utf-8")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
