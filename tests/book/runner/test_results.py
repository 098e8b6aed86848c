"""A result is shown for the text that earned it, beside its verdict, and can be read anywhere."""

import argparse
import re

import pytest

from casebook.book import sources
from casebook.book.draw.listings import still_listing
from casebook.book.runner import elements, worker
from casebook.commands.check import add_arguments
from casebook.model.schedules import INTERLEAVINGS

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

WAIT = "import time; print('begun'); time.sleep(1)"


def viewer_of(runner):
    runner.locator("iframe").scroll_into_view_if_needed()
    viewer = runner.frame_locator("iframe").locator("casebook-viewer[data-ready]")
    viewer.wait_for()
    return viewer


@pytest.mark.parametrize("box", ["Program", "Arguments", "Random orders"])
def test_a_change_during_a_run_outdates_its_result(box, reader, playground, program):
    reader.type(playground, program("a[t] = 1", after=WAIT))
    # Nothing slow may come between the program's word and the key, or its second will be over.
    playground.get_by_role("textbox", name=box).press("ControlOrMeta+Enter")
    begun = "document.querySelector('.cb-output').textContent.includes('begun')"
    reader.page.wait_for_function(begun, polling=20)
    reader.page.keyboard.press("2")
    assert reader.answer(playground, settled=False) == "Changed since the last run."
    assert playground.locator(".cb-head.cb-stale").is_visible()


def test_a_long_run_shows_how_far_it_is_and_can_time_out(reader, playground, program):
    reader.type(playground, program("while a[0] > 0: b[t] += 1"))
    playground.get_by_label("Checker's flags").fill("--steps 1000000000")
    playground.get_by_role("button", name="Run").click()
    playground.get_by_text(re.compile(r"k, 0 of 1 block finished · \d+ s")).wait_for()
    assert reader.press(playground, "Stop").startswith("Stopped")
    playground.evaluate(
        "(e, request) => e.ask(request, { seconds: 0.5, late: 'Too long.' })",
        {"call": "check", "name": "a.py", "source": "while True: pass"},
    )
    assert reader.answer(playground) == "Too long."


def test_only_a_form_with_flags_is_told_to_raise_the_steps(check, program):
    endless = "while a[0] > 0: b[t] += 1"
    status = worker.check("a.py", program(endless), flags="--steps 99")["status"]
    assert status.endswith("raise --steps in Checker's flags")
    reply = worker.described(check(endless, options={"steps": 99}, ending="limit"))
    assert "--steps" not in reply["status"] + reply["stopped"]["error"]


@pytest.mark.parametrize(
    ("option", "box"),
    [
        ({"orders": "4"}, "Random orders"),
        ({"interleave": "none"}, "Threads take turns"),
        ({"warp_order": "reverse"}, "Order of warps"),
    ],
)
def test_an_option_that_order_would_override_is_named(option, box, program):
    with pytest.raises(worker.BadRequest, match=f"cannot go with {box}"):
        worker.check("a.py", program("a[t] = 1"), flags="--order 4", **option)


@pytest.mark.parametrize("typed", ["1 2 0 3", "1,2,0,3", " 1, 2 ,0  3 "])
def test_an_order_of_warps_may_have_spaces_or_commas(typed, program, capsys):
    source = program("if t % 32 == 0: print(t // 32)", launch="[1, 128]")
    worker.check("a.py", source, warp_order=typed)
    assert capsys.readouterr().out.split() == ["1", "2", "0", "3"]


def test_the_page_the_help_and_the_manual_describe_interleaving_alike(playground):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    page = playground.get_by_label("Threads take turns").text_content()
    manual = (sources.root() / "chapters/checker.md").read_text(encoding="utf-8")
    for name, words in INTERLEAVINGS.items():
        assert f"{name}: {words}" in page
        assert f"{name}: {words}" in " ".join(parser.format_help().split())
        assert re.search(f"`{name}` (runs )?{words}", manual)


def test_the_output_stands_beside_the_verdict(reader, playground, program):
    reader.run(
        playground, program("a[t] = 1", after="print('a line\\n' * 40 + 'wrong values: 64')")
    )
    verdict, output = playground.get_by_role("status"), playground.locator(".cb-output")
    assert 0 < output.bounding_box()["y"] - verdict.bounding_box()["y"] < 80
    assert output.evaluate("e => e.scrollHeight - e.scrollTop - e.clientHeight") < 2


@pytest.mark.parametrize(
    "source",
    [
        "#include <cstdio>\n__global__ void k() {}",
        'extern "C" __global__ void k(float* a) { a[0] = 1; }',
        "k<<<1, 32>>>(a);",
    ],
)
def test_cpp_gets_the_note_alone(source, reader, playground):
    assert reader.run(playground, source).startswith("Not checked: this looks like CUDA C++")
    assert "SyntaxError" not in playground.inner_text()


def test_the_listings_own_finding_comes_first(reader, program):
    source = program("a[0] = t\n" + "pass\n" * 60 + "b[t + 1] = 1")
    last = source.split("\n").index("    b[t + 1] = 1") + 1
    still = still_listing("two.py", source).body
    menu = [elements.program("two.py", source)]
    article = elements.runner(menu, "two.py", still, line=last - 3, last_line=last)
    runner = reader.swap(reader.page_of(article)).locator("casebook-runner")
    assert reader.press(runner).startswith("2 errors")
    assert runner.locator(".cb-finding").first.inner_text().startswith("out-of-bounds")
    assert runner.locator(".cm-activeLineGutter").inner_text() == str(last)
    assert viewer_of(runner).locator(".cb-sentence").inner_text().startswith("out-of-bounds")


# The worst contrast of any text with what is behind it, and that text.
CONTRAST = """root => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (const colour of ["#fff", ...colours]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) =>
    (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  return [...root.querySelectorAll("*")]
    .filter((e) => e.checkVisibility() && !e.closest("svg, :disabled"))
    .filter((e) => [...e.childNodes].some((node) => node.data?.trim()))
    .map((e) => {
      const [a, b] = [light(behind(e)), light([...behind(e), getComputedStyle(e).color])];
      return [Math.max(a / b, b / a), e.textContent];
    })
    .sort(([a], [b]) => a - b)[0];
}"""


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_all_text_has_contrast_in_the_console_and_in_the_viewers_frame(
    theme, reader, playground, program
):
    reader.run(playground, program("a[0] = t", after="print('done')"))
    viewer = viewer_of(playground)
    reader.page.evaluate("theme => { document.documentElement.dataset.theme = theme; }", theme)
    playground.frame_locator("iframe").locator(f"html[data-theme={theme}]").wait_for()
    assert viewer.locator(".cb-table td").count()
    for part in (viewer, playground):
        contrast, text = part.evaluate(CONTRAST)
        assert contrast >= 4.5, text


def test_on_a_phone_a_findings_message_is_in_view_and_cells_can_be_tapped(
    reader, playground, program
):
    reader.page.set_viewport_size({"width": 320, "height": 700})
    reader.type(playground, program(f"a[0] = t  # {'a long line ' * 20}") + f"# {'x' * 200}")
    reader.page.keyboard.press("End")
    reader.page.keyboard.press("ControlOrMeta+Enter")
    assert reader.answer(playground).startswith("1 error")
    assert playground.locator(".cm-scroller").evaluate("e => e.scrollLeft") > 500
    remark, numbers = (playground.locator(s).bounding_box() for s in (".cb-remark", ".cm-gutters"))
    assert numbers["x"] + numbers["width"] - 1 <= remark["x"] <= 320 - remark["width"]
    outlines = (
        viewer_of(playground)
        .locator("[data-role]")
        .evaluate_all("all => all.map(path => path.getAttribute('d')).join('')")
    )
    assert min(map(float, re.findall(r"h([\d.]+)v", outlines))) >= 22
    assert not reader.page.get_by_text("Back to top").count()
