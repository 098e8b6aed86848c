"""The two languages: tabs on the site, and a fold in a notebook."""

import shlex
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup

from casebook.book import sources
from casebook.book.bench import Bench
from casebook.book.case import load_case
from casebook.book.draw import functions, listings, tabs
from casebook.book.variants import unmarked
from casebook.hardware.cpp import build_command

CASE = load_case("half_precision_area")
PAGE = f"chapters/{CASE.name}.html"


def shown(page):
    return [page.locator(f".cb-in-{language}:visible").count() for language in ("numba", "cpp")]


def test_the_keyboard_switches_every_pair_and_the_next_page_remembers(html, open_page):
    page = open_page(html / PAGE)
    pairs = page.locator(".cb-tabs").count()
    assert pairs > 1 and shown(page) == [pairs, 0]
    page.get_by_role("radio", name="numba.cuda").first.press("ArrowRight")
    assert shown(page) == [0, pairs]
    assert page.get_by_text("use the numba.cuda version").is_visible()
    page.goto(f"{(html / PAGE).as_uri()}?next")
    assert shown(page) == [0, pairs]


def test_the_cpp_tab_has_the_checkers_report_and_a_viewer_that_works(html, open_page, nvcc):
    page = open_page(html / PAGE)
    page.locator(".sd-tab-label", has_text="CUDA C++").first.click()
    checked = page.locator(".cb-checked").first
    assert not checked.locator(".cb-report").is_visible(), "the reader may want to look first"
    checked.locator("summary").first.click()
    assert "overflow" in checked.locator(".cb-report").inner_text()
    assert checked.locator("casebook-viewer[data-ready] .cb-stage").is_visible()


def test_without_nvcc_the_tab_says_so_and_keeps_the_gpus_result(monkeypatch, current):
    monkeypatch.setenv("CUDACXX", "/no/such/nvcc")
    bench = Bench(CASE.name, "cpu")
    tab = BeautifulSoup(bench.try_it("fixed").body, "html.parser").select_one(".cb-in-cpp")
    assert "did not run the C++ program for this page, since" in tab.text
    assert tab.select_one(".cb-printed").text == current(bench.cpp("fixed")).outputs["printed"]
    assert "not run: no nvcc" in bench.who_saw("fixed").body


def test_without_scripts_each_pair_works_alone(html, open_page):
    page = open_page(html / PAGE, java_script_enabled=False)
    page.locator(".sd-tab-label", has_text="CUDA C++").last.click()
    assert shown(page) == [page.locator(".cb-tabs").count() - 1, 1]
    assert "float(across)" in page.locator(".cb-in-cpp:visible .cb-added").inner_text()


def test_tabs_keep_every_character_of_code():
    folded = listings.diff(CASE, "fixed").body

    def code(html):
        parsed = BeautifulSoup(html, "html.parser", preserve_whitespace_tags={"div"})
        return [row.text for row in parsed.select(".cb-listing > div > div")]

    assert code(tabs.as_tab_sets(folded, "name")) == code(folded)
    assert any("+    return np.float32(" in row for row in code(folded))


@pytest.mark.slow
def test_the_commands_are_those_that_were_recorded_on_a_file_that_the_site_has(tmp_path, current):
    bench = Bench("partial_warp_shuffle", "cpu")
    tab = BeautifulSoup(bench.try_it("fixed").body, "html.parser").select_one(".cb-in-cpp")
    sources.copy_reproducers(tmp_path, [bench.case.name])
    download, recorded = tmp_path / "reproducers" / tab.a["download"], current(bench.cpp("fixed"))
    assert download.read_text() == unmarked(recorded.sources[download.name])
    assert download.read_text() == unquote(tab.a["href"].partition(",")[2])
    start = [f"./{download.stem}", "--dimensions", "33", "--float4"]
    assert [shlex.split(one.text) for one in tab.select(".cb-command")] == [
        ["casebook", "check", download.name, "--", *start[1:]],
        build_command(download.name),
        start,
        ["compute-sanitizer", "--tool", "synccheck", *start],
    ]
    assert tab.select(".cb-printed")[-1].text == recorded.outputs["printed"]


def test_a_function_is_found_whatever_its_shape():
    source = """\
struct Pair { int a, b; };
int one(int a) { return a; }  // short
template <class T>
__global__ void __launch_bounds__(32) two(T a,
                                          T b) {
  if (a) { one(b); }
}
constexpr int N = one(1);
std::vector<int> three() {  // gives {}
  return {};
}
"""
    assert functions.spans("a.cu", source) == {
        "one": range(2, 3),
        "two": range(3, 8),
        "three": range(9, 12),
    }
