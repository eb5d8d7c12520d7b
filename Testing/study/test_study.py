import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from CervixAutoSegLib import api
from CervixAutoSegLib.study.records import Record, read_records, save_records
from CervixAutoSegLib.study.statistics import mean_of, paired

# Ma 2022, Table 3: the DSCs of the model and of three junior readers, case by case.
TABLE_3 = {
    "dCTV2": [
        [0.767, 0.686, 0.732, 0.837],
        [0.474, 0.474, 0.498, 0.529],
        [0.525, 0.429, 0.491, 0.522],
        [0.695, 0.741, 0.662, 0.751],
    ],
    "pCTV1": [
        [0.830, 0.867, 0.826, 0.871, 0.885, 0.870],
        [0.811, 0.840, 0.794, 0.867, 0.858, 0.840],
        [0.746, 0.815, 0.768, 0.853, 0.873, 0.846],
        [0.765, 0.834, 0.812, 0.821, 0.820, 0.824],
    ],
}
MANUAL = Record("P", "1.2", "RO1", "junior", "CTV", False, True, "2026-03-01T10:00:00+01:00", 600, 900)
ASSISTED = replace(
    MANUAL, assisted=True, active_seconds=120, model="ours", model_sha256="ab" * 32, model_seconds=0.8
)


def write_mas_study(folder):
    """The assisted readings are made up: they score as the model does, and their times and grades vary."""
    for structure, (model, *readers) in TABLE_3.items():
        for reader, scores in enumerate(readers, 1):
            for case, (own, automatic) in enumerate(zip(scores, model, strict=True), 1):
                who = {
                    "patient_id": f"{structure}-{case}",
                    "scan": f"{structure}.{case}",
                    "structure": structure,
                }
                manual = replace(MANUAL, **who, reader=f"RO{reader}", against_reference={"dsc": own})
                assisted = replace(
                    ASSISTED,
                    **who,
                    reader=f"ro{reader} ",
                    finished=f"2026-0{case}-1{reader}T10:00:00+01:00",
                    active_seconds=60 * (case + reader),
                    grade=2 + (reader == 3),
                    against_reference={"dsc": automatic},
                    automatic_against_reference={"dsc": automatic},
                )
                save_records(folder, [manual, assisted])
    return folder


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    found = api.study(write_mas_study(tmp_path_factory.mktemp("study"))).tables
    return {name: [dict(zip(t.headings, row, strict=True)) for row in t.rows] for name, t in found.items()}


def test_mas_table_3_gives_the_unassisted_means_of_table_2(tables):
    rows = [row for row in tables["table-2-assistance"] if row["Metric"] == "DSC"]
    found = [(r["Structure"], round(r["Manual"], 2), round(r["Manual SD"], 2), r["Pairs"]) for r in rows]
    assert found == [("dCTV2", 0.57, 0.11, 12), ("pCTV1", 0.82, 0.04, 18)]  # The paper has 0.03 for 0.035.
    model, *readers = TABLE_3["dCTV2"]
    assert rows[0]["p"] == pytest.approx(stats.ttest_rel(model * 3, np.ravel(readers)).pvalue)


def test_the_model_counts_once_a_case_however_many_read_it(tables):
    first, second = tables["table-1-model"]
    assert (first["n"], second["n"], first["Mean"]) == (4, 6, pytest.approx(np.mean(TABLE_3["dCTV2"][0])))
    on_first = [(r["Drawn by"], r["DSC"]) for r in tables["table-3-readers"] if r["Patient"] == "dCTV2-1"]
    assert [dsc for _, dsc in on_first[:4]] == [row[0] for row in TABLE_3["dCTV2"]]
    assert len({who for who, _ in on_first}) == 4


def test_times_and_grade_shares(tables):
    times = {r["How"]: (r["n"], r["Mean"]) for r in tables["table-4-times"] if r["Structure"] == "dCTV2"}
    assert times == {"automatic": (4, 0.8), "manual": (12, 10), "assisted": (12, 4.5)}
    assert list(tables["grades"][-1].values()) == [
        "All",
        30,
        0,
        pytest.approx(200 / 3),
        pytest.approx(100 / 3),
        0,
    ]
    assert [r["Active minutes"] for r in tables["editing-over-time"][:4]] == [3, 4, 5, 6]


@pytest.mark.parametrize("seed", range(5))
def test_the_paired_test_and_its_interval_are_scipys(seed):
    first, second = np.random.default_rng(seed).normal(size=(2, 2 + 3 * seed))
    theirs = stats.ttest_rel(second, first)
    expected = len(first), (second - first).mean(), *theirs.confidence_interval(), theirs.pvalue
    assert paired(list(zip(first, second, strict=True))) == pytest.approx(expected)


def test_too_few_or_equal_values_give_no_p():
    assert mean_of([]) == (0, None, None, None, None)
    assert paired([(1, 3)]) == (1, 2, None, None, None)
    assert paired([(0.1, 0.3), (0.2, 0.4)])[-1] is None


def test_readers_who_save_at_once_lose_no_record(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: save_records(tmp_path / "new", [replace(MANUAL, reader=f"{n}")]), range(64)))
    assert len(read_records(tmp_path / "new")[0]) == 64


def test_a_repeat_replaces_a_reading_unless_the_reference_had_been_seen(tmp_path):
    for hour, blinded in ((10, True), (11, True), (12, False)):
        save_records(
            tmp_path, [replace(MANUAL, finished=f"2026-03-01T{hour}:00:00Z", blinded=blinded, edits=hour)]
        )
    (record,), (note,) = read_records(tmp_path)
    assert (record.edits, note) == (11, "2 of 3 records repeat a reading, and are not counted.")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[:-40],
        lambda text: text.replace('"format_version": 1', '"format_version": 2'),
        lambda text: text.replace("junior", "boss"),
        lambda text: text.replace("600", '"long"'),
        lambda text: text.replace("600", "NaN"),
        lambda text: text.replace("+01:00", ""),
    ],
)
def test_a_bad_file_is_named_and_the_others_count(tmp_path, change):
    bad, _ = (save_records(tmp_path, [each]) for each in (MANUAL, ASSISTED))
    bad.write_text(change(bad.read_text()))
    records, (note,) = read_records(tmp_path)
    assert (records, note.startswith(f"{bad.name} was left out")) == ([ASSISTED], True)


def test_a_record_of_format_1_opens(tmp_path):
    fields = {"patient_id": "P", "scan": "1.2", "reader": "RO1", "seniority": "junior", "structure": "CTV"}
    fields |= {"assisted": False, "blinded": True, "finished": "2026-03-01T10:00:00+01:00", "edits": 0}
    fields |= {"active_seconds": 600, "elapsed_seconds": 900, "grade": None, "model": "", "model_sha256": ""}
    fields |= {"model_seconds": None, "against_reference": {}, "against_automatic": {}}
    fields |= {"automatic_against_reference": {}}
    (tmp_path / "reading-1.json").write_text(
        json.dumps({"format_version": 1, "records": [fields]}), "utf-8-sig"
    )
    assert read_records(tmp_path) == ([MANUAL], [])


def test_the_command_writes_files_in_which_text_stays_text(command, tmp_path):
    reader, structure = '=cmd|"x", Müller', "<b>$\\oops$"
    save_records(
        tmp_path, [replace(ASSISTED, reader=reader, structure=structure, against_reference={"dsc": 0.5})]
    )
    done = command("study", tmp_path, "-o", tmp_path / "out")
    assert done.stdout.startswith("Records: 1, 1 of them blinded."), done.stderr
    assert (tmp_path / "out" / "records.csv").read_bytes().startswith(b"\xef\xbb\xbfpatient_id,")
    with (tmp_path / "out" / "records.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["reader"], row["against_reference_dsc"]) == (f"'{reader}", "0.5")
    page = (tmp_path / "out" / "study.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "&lt;b&gt;" in page, re.findall('src="(.{5})', page)) == (
        False,
        True,
        ["data:"] * 2,
    )
    assert "Table 4" in command("study", tmp_path).stdout


def test_an_empty_folder_says_so(tmp_path):
    with pytest.raises(api.InputError, match="holds no study record"):
        api.study(tmp_path)
