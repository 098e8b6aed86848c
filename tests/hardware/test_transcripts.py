"""Transcripts of commands, and the notes that a page puts on their lines."""

import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from casebook.book import hunt
from casebook.book.draw.hunt import annotated, terminal
from casebook.hardware import gpu, transcripts
from casebook.hardware.recordings import NoRecording, Unreadable
from casebook.hardware.transcripts import Exercise, Step, Transcripts
from casebook.model.run import Where

STORED = Path(__file__).with_name("stored") / "transcripts-1.json"
GREET = Exercise({"name.txt": "world\n"}, ["cat name.txt", "echo $PWD/x.cu >&2; exit 3"])


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(gpu, "require", lambda: Where("gpu", "no card", date="2026-01-01"))
    monkeypatch.setattr(transcripts, "_versions", dict)


def recorded(file, **exercises):
    kept = Transcripts(file, exercises)
    return kept, kept.record(False, lambda line: None)


def test_commands_are_saved_with_both_streams_and_their_status(card, tmp_path):
    kept, failed = recorded(tmp_path / "t.json", greet=GREET)
    steps, where = kept.get("greet")
    assert [step[1:] for step in steps] == [("world", 0), ("x.cu", 3)]
    assert not failed and not kept.stale() and str(where) == "no card, recorded 2026-01-01"


@pytest.mark.parametrize(
    "changed", [GREET._replace(files={"name.txt": "\nworld\n"}), GREET._replace(commands=["true"])]
)
def test_any_change_makes_it_stale(changed, card, tmp_path):
    kept, _ = recorded(tmp_path / "t.json", greet=GREET)
    assert isinstance(Transcripts(kept.file, {"greet": changed}).get("greet"), NoRecording)


def test_a_missing_tool_keeps_the_earlier_transcript_and_the_others(card, tmp_path):
    kept, _ = recorded(tmp_path / "t.json", greet=GREET)
    both, failed = recorded(kept.file, greet=Exercise({}, ["no-such-tool"]), other=GREET)
    assert failed == ["greet"] and both.get("other") == kept.get("greet")


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 2}'])
def test_a_file_that_cannot_be_read_is_not_written_over(text, card, tmp_path):
    (file := tmp_path / "t.json").write_text(text)
    with pytest.raises(Unreadable):
        recorded(file, greet=GREET)
    assert file.read_text() == text


def test_format_1_opens(monkeypatch):
    monkeypatch.setattr(
        Exercise, "digest", json.loads(STORED.read_bytes())["transcripts"]["symptom"]["digest"]
    )
    steps, where = Transcripts(STORED, {"symptom": GREET}).get("symptom")
    assert "illegal memory access" in steps[1].printed and steps[1].status == 1
    assert where.recorded and where.device.startswith("NVIDIA")


def shown(printed, notes):
    drawn = annotated([Step("a <command>", printed, 0)], "here", notes)
    return BeautifulSoup(drawn.body, "html.parser")


def test_long_output_is_folded_and_none_of_it_is_lost():
    lines = [f"<line> {number}" for number in range(40)]
    page = shown("\n".join(lines), {"> 20": "The *middle*."})
    assert page.select_one(".cb-lit").text == "1<line> 20"
    assert page.select_one(".cb-reading em").text == "middle"
    assert len(page.select("details")) == 2 and not page.select("details .cb-lit")
    page.select_one(".cb-mark").extract()
    assert [div.text for div in page.select(".cb-terminal div")] == ["a <command>", *lines]


@pytest.mark.parametrize("notes", [{"three": ""}, {"two": "", "one": ""}])
def test_a_note_fails_unless_its_line_is_there_and_in_order(notes):
    with pytest.raises(AssertionError):
        shown("one\ntwo", notes)


def test_a_stale_transcript_is_not_shown(monkeypatch):
    monkeypatch.setitem(hunt.EXERCISES, "symptom", GREET)
    assert "no current GPU recording" in terminal("symptom", {"anything": ""}).body
