"""One made-up study gives the same rows from every tool's files."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from agentlab import UserError
from agentlab.people.columns import Wanted
from agentlab.people.people import People
from agentlab.people.reading import read_people
from agentlab.people.settings import DataSettings

WANTED = (
    Wanted("lever", "lever", "choice", 0, 1, 2, required=True),
    Wanted("light", "light", low=0, high=2, levels=3),
    Wanted("reward", "reward"),
    Wanted("joy", "joy", "rating", 0, 1),
)
ROWS = [("007", 2, 1, 0.5), ("007", 0, None, None), ("007", 1, 0, -2.0), ("12", 1, 1, 0.0), ("12", 0, 0, 0.5)]


def write(name, header, rows, separator=","):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    lines = [separator.join("" if cell is None else str(cell) for cell in row) for row in rows]
    Path(name).write_text("\n".join([header.replace(",", separator), *lines]))
    return name


def read(wanted=WANTED, **settings):
    return read_people(DataSettings(**settings), wanted)


def assert_clean(people):
    assert people.names == ["007", "12"]
    assert people.person.tolist() == [0, 0, 0, 1, 1]
    expected = np.array([row[1:] for row in ROWS], float).T
    np.testing.assert_equal(people.values, dict(zip(["light", "lever", "reward"], expected, strict=True)))


def test_a_plain_file_is_summarised_and_kept():
    people = read(file=write("a.csv", "Subject,Light,Lever,Reward,address", [(*row, "secret") for row in ROWS]))
    assert_clean(people)
    assert people.summary().title == "2 people, 5 trials (2 to 3 each), 1 missed"
    assert ["lever", "Lever", "0 (2), 1 (2)"] in people.summary().rows
    assert "secret" not in repr(people.as_arrays())
    assert_clean(People.from_arrays(people.as_arrays()))


def test_keys_among_other_rows():
    rows = [("007", "practice", 0, "q", 9)]
    for name, light, lever, reward in ROWS:
        rows += [(name, "Main", light, {0: "q", 1: "P", None: "None"}[lever], reward), (name, "pause", *[None] * 3)]
    file = write("a.csv", "participant,part,light,resp.keys,reward", rows)
    settings = {"file": file, "columns": {"lever": "resp.keys"}, "codes": {"lever": {"q": 0, "p": 1}}}
    assert_clean(read(**settings, where={"part": "main"}))
    assert_clean(read(**settings, where={"part": ["!=pause", "!=practice"], "light": "<=2"}))
    with pytest.raises(UserError, match=r"leaves no rows.*part has practice, Main, pause"):
        read(**settings, where={"part": "task"})


def test_a_json_file_for_each_person():
    Path("study").mkdir()
    for person in ("12", "007"):
        trials = [
            {"kind": "trial", "light": light, "lever": {0: -1, 1: 32, None: None}[lever], "reward": reward}
            for name, light, lever, reward in ROWS
            if name == person
        ]
        Path("study", f"{person}.json").write_text(json.dumps([{"kind": "consent", "form": {"age": 31}}, *trials]))
    for file in ("study", "study/*.json", ["study/12.json", "study/007.json", "study"]):
        assert_clean(read(file=file, where={"kind": "trial"}, codes={"lever": {-1: 0, 32: 1}}))


def test_bids_runs_follow_one_another_or_are_sessions():
    write("bids/participants.tsv", "participant_id,age", [("sub-007", 31)], "\t")
    for name, run, rows in (("007", 2, ROWS[:2]), ("007", 10, ROWS[2:3]), ("12", 1, ROWS[3:])):
        cells = [
            (light, -1 if lever is None else lever, "n/a" if pay is None else pay) for _, light, lever, pay in rows
        ]
        write(f"bids/sub-{name}/func/sub-{name}_task-x_run-{run}_events.tsv", "light,lever,reward", cells, "\t")
    settings = {"file": "bids", "codes": {"lever": {-1: None}}}
    assert_clean(read(**settings))
    assert read(**settings).first_rows.tolist() == [0, 3, 5]
    people = read(**settings, by={"controller.rate": "run"}, session="run", group="task")
    assert people.first_rows.tolist() == [0, 2, 3, 5]
    assert people.conditions["run"].texts().tolist() == ["2", "2", "10", "1", "1"]
    with pytest.raises(UserError, match=r"007 is in both 2 and 10.*data\.by"):
        read(**settings, group="run")
    with pytest.raises(UserError, match=r"run-2_events.tsv, row 3, column lever: lever cannot be -1"):
        read(file="bids")


def test_sorted_rows_are_not_taken_for_the_order_of_trials():
    rows = [(*row, trial) for trial, row in enumerate(ROWS)][::-1]
    file = write("a.csv", "subject,light,lever,reward,trial", rows)
    with pytest.raises(UserError, match=r"row 3, column trial: trial 3 comes after trial 4. Add data.order=trial"):
        read(file=file)
    assert_clean(read(file=file, order="trial"))


def test_files_of_one_name_are_not_one_person():
    for name in ("007", "12"):
        write(f"study/{name}/trials.csv", "light,lever,reward", [row[1:] for row in ROWS if row[0] == name])
    with pytest.raises(UserError, match="names the person"):
        read(file="study")
    assert_clean(read(file="study", subject="folder"))


def test_a_channel_of_several_numbers():
    wanted = [Wanted("pay.0", "pay"), Wanted("pay.1", "pay")]
    file = write("a.csv", "subject,pay_1,pay_2", [(1, 10, 20)])
    assert read(file=file, wanted=wanted).values == {}
    values = read(file=file, wanted=wanted, columns={"pay": ["pay_1", "pay_2"]}).values
    np.testing.assert_equal(values, {"pay.0": [10], "pay.1": [20]})


def test_a_blank_can_be_a_response():
    file = write("a.csv", "subject,lever,joy", [(1, "space", 0.5), (1, "None", None)])
    people = read(file=file, codes={"lever": {"space": 1, "blank": 0}})
    np.testing.assert_equal(people.values, {"lever": [1, 0], "joy": [0.5, math.nan]})


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("subject,lever", [(1, 1), (1, 2)], r"a.csv, row 3, column lever: .* add 'data.codes=\{lever:\{1:0,2:1\}\}'"),
        ("subject,lever", [(1, 0.5)], "lever cannot be 0.5, since it takes only 0, 1"),
        ("subject,lever", [(1, "left")], "'left' is not a number. Say what the cells mean"),
        ("subject,lever,joy", [(1, 1, 70)], "joy cannot be 70, since it takes values from 0 to 1"),
        ("subject,lever,reward", [(1, 1, None)], "row 2, column reward is blank in a trial that was not missed"),
        ("subject,lever", [(None, 1)], "row 2, column subject is blank"),
        ("subject,key", [(1, 1)], "no column lever for the choice"),
        ("who,lever", [(1, 1)], "names the person"),
        ("subject,lever", [(1, "NA")], "Every trial counts as missed"),
        ("subject,lever", [], "no rows"),
    ],
)
def test_what_would_mislead_is_refused(header, rows, message):
    with pytest.raises(UserError, match=message):
        read(file=write("a.csv", header, rows))
