"""Search, in the book and in a small site that has one passage for each rule."""

import contextlib
import threading
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pytest

from casebook.book import search, sources
from casebook.book.server import LOOPBACK, server

pytestmark = pytest.mark.xdist_group("search")  # one tab serves each site

SEARCH_PAGE = """<!doctype html><meta charset="utf-8"><input name="q">
<div id="search-results"></div><script src="_static/searchtools.js"></script>"""
SMALL = {
    "chapters/sums": """<h1>A sum</h1><p>One is 2<sup>29</sup> times the next, and 2³² is more.
        Lanes share memory in shared_memory.py, in float16, and
        <code>DeviceRadixSort</code> orders a trace.</p>
        <section id="silent"><h2>racecheck reports nothing</h2><p>So racecheck missed it, as
        racecheck would. Run it, to see how they run. Write <code>a += b</code>.</p></section>""",
    "chapters/words": """<h1>Words</h1><p>There are 229 in shared memory. Give --orders, or
        &lt;img src=x onerror=alert(1)&gt; as markup.</p>
        <dl class="myst"><dt>racecheck</dt><dd>A tool that looks for races.</dd></dl>
        <section id="flaky"><h2>Differs from run to run</h2><p>It is flaky.</p></section>""",
    "notebooks/sums": "<h1>A sum (lab)</h1><p>Your answers are graded on the checker.</p>",
}


class Found(NamedTuple):
    summaries: list[str]
    texts: dict[str, str]  # by address, the best first

    @property
    def pages(self):
        return {address.partition(".html")[0]: text for address, text in self.texts.items()}


@contextlib.contextmanager
def searching(site, browser):
    """Gives a function from a query to what is found. Nothing may leave the site, or go wrong."""
    with server(site) as served, browser.new_page(viewport={"width": 320, "height": 900}) as page:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        address, problems = f"http://{LOOPBACK}:{served.server_port}/", []
        page.context.route(
            lambda url: not url.startswith(address),
            lambda route: (problems.append(route.request.url), route.abort()),
        )
        page.set_default_timeout(120_000)  # a busy machine is no failure
        page.on("pageerror", lambda error: problems.append(str(error)))

        def find(query):
            page.goto(f"{address}search.html?q={quote(query)}")
            page.locator(".search-summary").first.wait_for()
            assert page.evaluate("document.documentElement.scrollWidth") <= 320
            assert not problems and not page.locator("#search-results img").count()
            texts = page.locator("ul.search li").evaluate_all(
                "all => all.map(e => [e.firstChild.getAttribute('href'), e.innerText])"
            )
            for file, anchor in (link.split("#") for link, _ in texts):
                assert f'id="{anchor}"' in (site / file).read_text()
            return Found(page.locator(".search-summary").all_inner_texts(), dict(texts))

        find.page = page
        yield find
        served.shutdown()


def article(body):
    return f'<article class="bd-article"><section id="top">{body}</section></article>'


@pytest.fixture(scope="module")
def small_site(tmp_path_factory):
    site = tmp_path_factory.mktemp("small")
    for folder in ("_static", *sources.FOLDERS):
        (site / folder).mkdir()
    for name, body in SMALL.items():
        (site / f"{name}.html").write_text(article(body), encoding="utf-8")
    (site / "search.html").write_text(SEARCH_PAGE)
    search.install(site, [Path(f"{name}.html") for name in SMALL])
    return site


@pytest.fixture(scope="module")
def small(small_site, browser):
    with searching(small_site, browser) as find:
        yield find


@pytest.fixture(scope="module")
def book(html, browser):
    with searching(html, browser) as find:
        yield find


@pytest.mark.parametrize(
    ("query", "addresses"),
    [
        ("fp16", ["sums.html#top"]),
        ("+=", ["sums.html#silent"]),
        ("2^29", ["sums.html#top"]),
        ("2**32", ["sums.html#top"]),
        ("2²⁹", ["sums.html#top"]),
        ("229", ["words.html#top"]),
        ("RadixSort", ["sums.html#top"]),
        ("--orders", ["words.html#top"]),
        ("racecheck", ["words.html#top", "sums.html#silent"]),
        ("run to run", ["words.html#flaky", "sums.html#silent"]),
        ('"run to run"', ["words.html#flaky"]),
        ("markup", ["words.html#top"]),
        ("graded", []),
        ("flakyish", []),
        ("flaky <b>zzzz</b>", []),
        ("(((", []),
    ],
)
def test_a_query_finds_these_sections_in_this_order(query, addresses, small):
    assert list(small(query).texts) == [f"chapters/{address}" for address in addresses]


def test_a_power_is_shown_as_one(small):
    assert "2^29 times" in small("times the next").pages["chapters/sums"]


def test_only_a_page_with_the_phrase_is_said_to_have_it(small):
    found = small("shared memory")
    assert list(found.pages) == ["chapters/words", "chapters/sums"]
    assert found.summaries == [
        "1 page has the phrase “shared memory”.",
        "1 page has the words of “shared memory”, but not as a phrase.",
    ]


def test_a_lab_is_found_by_its_title_and_after_its_chapter(small):
    assert list(small("sum").pages) == ["chapters/sums", "notebooks/sums"]


def test_a_lost_index_is_not_taken_for_no_results(small):
    small.page.route("**/pagefind.js", lambda route: route.abort(), times=1)
    assert "did not load" in small("sum").summaries[0]


def test_from_disk_it_says_how_to_serve_the_site(small_site, open_page):
    assert "casebook serve" in open_page(small_site / "search.html").inner_text("#search-results")


def test_the_script_leaves_other_pages_alone(small_site, open_page):
    (other := small_site / "other.html").write_text(SEARCH_PAGE.replace("search-results", "text"))
    assert not open_page(other).inner_text("body")


def test_sections_are_what_a_reader_sees_with_no_word_glued_or_split():
    page = article("""<h1>Title<a class="headerlink">#</a></h1>
      <div class="cb-card"><details><dl><dt>Code</dt><dd><code>Sort</code>s it</dd></dl></details>
      </div><div class="cb-legend"><span>untouched</span><span>written</span></div>
      <div class="cb-caption">256\nweights. <span class="cb-where">CPU</span></div>
      <nav><a class="cb-tile"><b>Another page</b></a></nav>
      <table><tr><td>one</td><td></td><td><p>two</p></td></tr></table>
      <casebook-fix data-settings="{}">import numpy</casebook-fix><noscript>Turn on</noscript>
      <div class="cell_input">assert hidden</div>
      <section id="next"><h2>Next</h2><pre>a\nb</pre><details><p>The answer.</p></details></section>
    """)
    assert search.sections(page) == [
        ("top", "Title", "Code Sorts it 256 weights. one two"),
        ("next", "Next", "a b"),
    ]


@pytest.mark.parametrize(
    ("query", "chapter"),
    [
        ("atomicAdd", "colliding_adds"),
        ("+=", "colliding_adds"),
        ("fp16", "primer"),
        ("__syncthreads", "reused_reduction_buffer"),
        ("__syncthreads()", "primer"),
        ("__shfl_xor_sync", "partial_warp_shuffle"),
        ("shfl", "partial_warp_shuffle"),
        ("cudaErrorIllegalAddress", "shared_buffer_oob"),
        ("nondeterministic", "reused_reduction_buffer"),
        ("ShuffleSortedPrefixSumDevice", "shared_buffer_oob"),
        ("DeviceRadixSort", "empty_bit_range"),
        ("RadixSort", "empty_bit_range"),
        ("install", "setup"),
    ],
)
def test_what_people_type_finds_its_page(query, chapter, book):
    assert query.strip("()").lower() in book(query).pages[f"chapters/{chapter}"].lower()


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("racecheck", "chapters/primer.html#the-tools"),
        ("run to run", "chapters/symptoms.html#differs-from-run-to-run"),
        ("hang", "chapters/symptoms.html#a-hang"),
    ],
)
def test_the_section_about_it_comes_first(query, first, book):
    assert next(iter(book(query).texts)) == first


def test_a_page_must_have_every_word_in_some_form(book):
    assert "chapters/colliding_adds" in book("the CuPy races").pages
    assert "chapters/half_precision_area" in book("fp16").pages
    assert "chapters/setup" in book("terminal").pages and not book("ermin").pages


def test_the_search_box_leads_to_the_results(book):
    book("warp")
    book.page.locator(".bd-search-container input[name=q]").fill("a += b")
    book.page.keyboard.press("Enter")
    book.page.locator(".search-summary", has_text="“a += b”").first.wait_for()


def test_hidden_python_is_not_found(html, book):
    assert "on_hardware" in (html / "chapters/colliding_adds.html").read_text()
    assert set(book("on_hardware").pages) <= {"chapters/add_a_case"}


def test_no_solution_is_found_and_nothing_for_readers_without_scripts(html, book):
    lab = (html / sources.LABS / "colliding_adds.html").read_text()
    assert "Solution" in lab and "turn scripts on" in lab
    assert not [page for page in book("Solution").pages if page.startswith(sources.LABS)]
    assert not book('"turn scripts on"').pages
