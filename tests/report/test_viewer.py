"""The trace viewer in Chromium."""

import re
import textwrap

import pytest

from casebook.book import catalogue
from casebook.checker import cpu, tracer
from casebook.model.run import spell
from casebook.report import wording
from casebook.report.viewer import run_page

(GALLERY,) = catalogue.recordings(["gallery"]).values()
MARKUP = "</script><img src=x onerror=alert(1)>"
BODY = f"""
    s = cuda.shared.array(64, int32)
    s[t] = i
    cuda.syncthreads()
    b[i] = s[63 - t]
    cuda.syncthreads()
    a[t] = i  # {MARKUP}
"""
IMAGE = """
    import numpy as np
    from numba import cuda

    @cuda.jit
    def k(img, a):
        x, y = cuda.grid(2)
        img[y, x] = a[-1] + x / 2

    img = cuda.to_device(np.zeros((8, 32), np.float32, order="{}"))
    k[(2, 2), (16, 4)](img, cuda.to_device(np.full(1024, 1003.25, np.float32)))
"""


@pytest.fixture
def show(tmp_path, open_page):
    def opened(run, **options):
        if isinstance(run, str):
            run = cpu.run("program.py", source=textwrap.dedent(run))
        (tmp_path / "run.html").write_text(run_page(run))
        return open_page(tmp_path / "run.html", **options)

    return opened


@pytest.fixture
def page(program, show):
    return show(cpu.run(f"{MARKUP}.py", source=program(BODY, "[2, 64]", size=128)))


def said(page):
    return page.locator(".cb-sentence").inner_text()


def rows(page):
    """Each is the slot, the access, the value, the line, the thread and the block."""
    found = page.locator(".cb-accesses tr").all()[1:]
    return [[cell.strip() for cell in row.locator("td").all_inner_texts()] for row in found]


def sides(page):
    return [" ".join(side.split()) for side in page.locator(".cb-sides > div").all_inner_texts()]


def marked(page):
    return [int(n.split()[0]) for n in page.locator(".cb-lit .cb-number").all_inner_texts()]


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def assert_agrees(page, run):
    """With each finding's card, the last first, so that every one is jumped to."""
    for number, finding in reversed(list(enumerate(run.findings))):
        page.get_by_role("combobox", name="Finding").select_option(str(number))
        assert finding.message.replace("`", "") in said(page)
        assert wording.first_seen(finding) in said(page)
        assert sorted(marked(page)) == sorted(n for _, n, _ in wording.source_lines(run, finding))
        thread = page.get_by_label("Thread", exact=True)
        if finding.thread is None:
            assert not thread.is_visible() and not sides(page)
            continue
        block = f"block {spell(finding.block)}"
        assert thread.input_value() == spell(finding.thread).strip("()")
        assert page.get_by_label("Block", exact=True).locator(":checked").inner_text() == block
        assert sides(page)[0].startswith(f"thread {spell(finding.thread)} of {block} line")
        assert page.locator("casebook-viewer [data-role=fault]").count()


@pytest.mark.sweep(10)
@pytest.mark.parametrize("name", GALLERY.subjects)
def test_it_agrees_with_the_card_of_each_gallery_program(name, show):
    run = cpu.run(GALLERY.subjects[name].program)
    assert_agrees(show(run), run)


@pytest.mark.parametrize(
    ("body", "kind", "thread", "line"),
    [
        ("if t == 50:\n    return\ncuda.syncthreads()\nb[i] = 1", "divergent-barrier", 50, 8),
        (
            "if t < 50:\n    cuda.syncthreads()\nelse:\n    cuda.syncthreads()\nb[i] = 1",
            "divergent-barrier",
            50,
            9,
        ),
        ("cuda.syncwarp(1 if t == 50 else 1 << t % 32)\nb[i] = 1", "warp-misuse", 50, 6),
    ],
)
def test_a_fault_with_no_access_marks_its_own_thread(body, kind, thread, line, program, show):
    run = cpu.run("program.py", source=program(body))
    page = show(run)
    assert said(page).startswith(kind)
    assert sides(page)[0] == f"thread {thread} of block 0 line {line}"
    assert_agrees(page, run)


@pytest.mark.parametrize(
    ("kind", "body", "after"),
    [
        ("misaligned", "b[i] = a[1:63].view(np.int64)[0]", ""),
        ("overflow", "b[int32(i * 2**31) // 2**31 + 1] = 1", ""),
        (
            "aliasing",
            "x = cuda.shared.array(0, float32)\ny = cuda.shared.array(0, int32)\n"
            "x[t] = 1\ny[t] = 2\nb[t] = x[t]",
            "",
        ),
        ("nan", "b.view(float32)[i] = t / t", ""),
        ("division-by-zero", "b[i] = 7 // t", ""),
        ("uninitialized", "if t < 9:\n    x = 1\nb[i] = x", ""),
        ("stale-global", "b[i] = N", "N = 2\nk[1, 64](a, b)"),
    ],
)
def test_it_agrees_with_the_card_of_other_faults(kind, body, after, program, show):
    run = cpu.run("program.py", source=program(body, "[1, 64, 0, 256]", "N = 1", after))
    assert run.found(kind), run.findings
    assert_agrees(show(run), run)


def test_it_jumps_to_each_finding_in_any_launch(program, show):
    body = "b[i + 1] = 1\nif t == 9:\n    return\ncuda.syncthreads()\na[0] = t"
    run = cpu.run("program.py", source=program(body, after="k[1, 2000](a, b)"))
    assert len({finding.kind for finding in run.findings}) == 4
    page = show(run)
    assert_agrees(page, run)
    assert said(page).startswith(run.findings[0].kind)


def test_it_steps_away_from_a_finding_and_back(page):
    opening = said(page)
    assert opening.startswith("race: a[0]")
    page.get_by_role("button", name="Previous barrier").click()
    assert "In block 1, after 1 barrier and before the one on line 11" in said(page)
    assert not sides(page) and not marked(page)
    page.get_by_role("combobox", name="Finding").select_option("0")
    assert said(page) == opening


def test_a_race_has_two_sides_and_each_can_be_visited(page):
    assert sides(page) == [
        "thread 0 of block 1 line 12: write of a[0], value 64",
        "thread 0 of block 0 line 12: write of a[0], value 0",
    ]
    page.get_by_role("button", name="thread 0 of block 0").click()
    assert rows(page) == [["a[0]", "write: race", "0", "12", "0", "0"]]


@pytest.mark.parametrize("interleave", ["blocks", "none"])
@pytest.mark.parametrize("room", [10, 200, 100_000])
def test_both_sides_of_a_race_show_however_full_the_trace(
    room, interleave, program, show, monkeypatch
):
    monkeypatch.setattr(tracer, "MOST_ACCESSES", room)
    body = "b[i] += 1\ncuda.syncthreads()\nif i == 3:\n    a[7] = 5\nif i == 70:\n    b[i] = a[7]"
    source = program(body, "[2, 64]", size=128)
    run = cpu.run("program.py", source=source, interleave=interleave)
    assert bool(run.trace.dropped) == (room < 1000)
    page = show(run)
    reader, writer = sides(page)
    assert reader == "thread 6 of block 1 line 11: read of a[7], value 5"
    kept = "not kept" if (room, interleave) == (10, "none") else "5"
    assert writer == f"thread 3 of block 0 line 9: write of a[7], value {kept}"
    page.get_by_label("Array", exact=True).select_option(label="a")
    enter(page, "Slot", "7")
    assert sorted(row[1] for row in rows(page)) == ["read: race", "write: race"]


def test_a_thread_shows_what_it_touched(page):
    page.get_by_role("button", name="Previous barrier").click()
    enter(page, "Thread", "3")
    assert [row[:3] for row in rows(page)] == [["s[60]", "read", "124"], ["b[67]", "write", "124"]]


def test_a_slot_shows_who_touched_it_in_any_block(page):
    enter(page, "Slot", "5")
    assert [row[-2:] for row in rows(page)] == [["5", "0"], ["5", "1"]]


def test_a_thread_can_be_clicked(page):
    page.locator("casebook-viewer svg").click(position={"x": 55, "y": 50})
    assert "thread 32 made" in said(page)


@pytest.mark.parametrize("width", [320, 768])
def test_a_cell_is_large_enough_to_tap(width, program, show):
    run = cpu.run("program.py", source=program(BODY, "[2, 64]", size=128))
    page = show(run, width=width, has_touch=True)
    paths = page.locator("[data-role]").evaluate_all("all => all.map(e => e.getAttribute('d'))")
    sizes = re.findall(r"h([\d.]+)v([\d.]+)", "".join(paths))
    assert min(float(side) for size in sizes for side in size) + 2 >= 24  # with its margin
    lane = page.locator("casebook-viewer svg text", has_text=re.compile("^13$")).nth(1)
    lane.tap()
    assert "thread 45 made" in said(page)
    assert page.locator(".cb-tip").inner_text() == "thread 45: lane 13 of warp 1"
    enter(page, "Slot", "63")
    stage, picked = (page.locator(name).bounding_box() for name in (".cb-stage", ".cb-picked"))
    assert stage["y"] <= picked["y"] <= stage["y"] + stage["height"] - picked["height"]


@pytest.mark.parametrize(("label", "text"), [("Thread", "64"), ("Thread", "x"), ("Slot", "1, 2")])
def test_a_pick_that_does_not_exist_is_refused(label, text, page):
    enter(page, label, text)
    assert said(page).startswith(f"There is no {label.lower()} {text} in")


def test_each_launch_has_its_own_names(program, show):
    page = show(program("b[i] = a[i]", after="k[1, 64](b, a)"))
    for launch in "01":
        page.get_by_label("Launch", exact=True).select_option(launch)
        enter(page, "Thread", "2")
        assert [row[:2] for row in rows(page)] == [["a[2]", "read"], ["b[2]", "write"]]
        page.get_by_label("Array", exact=True).select_option(label="b")
        enter(page, "Slot", "4")
        assert "b[4] met 1 access" in said(page) and rows(page)[0][1] == "write"


def test_a_slice_counts_its_items_from_its_own_start(program, show):
    page = show(program("b[i] = 1", after="k[1, 8](a, b[40:])"))
    page.get_by_label("Launch", exact=True).select_option("1")
    enter(page, "Slot", "3")
    assert rows(page) == [["b[3]", "write", "1", "6", "3", "0"]]
    assert "b: a view of 64 int32" in page.locator("casebook-viewer svg").text_content()
    enter(page, "Slot", "43")
    assert said(page) == "There is no slot 43 in b that this launch touches."


@pytest.mark.parametrize("order", "CF")
def test_indices_and_threads_keep_their_dimensions_and_values_their_digits(order, show):
    page = show(IMAGE.format(order))
    page.get_by_label("Block", exact=True).select_option(label="block (1, 1)")
    enter(page, "Thread", "1, 2")
    assert rows(page) == [
        ["a[-1]", "read", "1003.25", "8", "(1, 2)", "(1, 1)"],
        ["img[6, 17]", "write", "1011.75", "8", "(1, 2)", "(1, 1)"],
    ]
    drawn = page.locator("casebook-viewer svg text").all_text_contents()
    assert "y 3" in drawn and ("[6, :]" if order == "C" else "[:, 17]") in drawn
    enter(page, "Slot", "0, 30")
    assert "img[0, 30] met" in said(page) and rows(page)[0][-2:] == ["14", "1"]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("float32", "0.1"), ("float64", "0.30000000000000004"), ("uint64", str(2**64 - 1))],
)
def test_a_value_is_shown_as_it_would_be_written(dtype, value, program, show):
    launch = f"k[1, 1](cuda.to_device(np.full(1, {value}, np.{dtype})), b)"
    page = show(program("b[i] = a[i]", after=launch))
    page.get_by_label("Launch", exact=True).select_option("1")
    enter(page, "Thread", "0")
    assert rows(page)[0][2] == value


def test_it_names_each_file_of_a_finding(program, show, tmp_path):
    (tmp_path / "helpers.py").write_text(
        "from numba import cuda\n@cuda.jit(device=True)\ndef put(row, t):\n    row[t] = t\n"
    )
    file = tmp_path / "main.py"
    file.write_text(program("put(b, t)\na[t] = b[63 - t]", before="from helpers import put"))
    run = cpu.run(file)
    page = show(run)
    assert page.locator(".cb-file").all_inner_texts() == ["helpers.py", "main.py"]
    assert sorted(re.search(r"line (.*?):", side)[1] for side in sides(page)) == [
        "4 of helpers.py",
        "7 of main.py",
    ]
    assert_agrees(page, run)


@pytest.mark.parametrize(
    ("body", "launch", "kind"),
    [("b[i] = 1", "[1, 2000]", "invalid-launch"), ("b[i / 2] = 1", "[1, 64]", "does-not-compile")],
)
def test_a_run_in_which_no_thread_ran_shows_the_line(body, launch, kind, program, show):
    run = cpu.run("program.py", source=program(body, launch))
    assert not run.trace.accesses
    page = show(run)
    assert said(page).startswith(kind) and not page.locator("casebook-viewer svg").count()
    assert_agrees(page, run)


def test_it_fits_a_phone(show):
    page = show(IMAGE.format("C").replace("[y, x]", "[y, x + 1]"), width=320)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_programs_text_stays_text(page):
    assert page.locator("img[src=x]").count() == 0
    assert MARKUP in page.locator("h1").inner_text()
    assert MARKUP in page.locator("casebook-viewer .cb-listing").inner_text()
