"""How a reader gets the package: the Set up page, and Colab."""

import re

import nbformat
import pytest

from casebook.book import sources
from casebook.book.case import case_names
from casebook.book.repository import COLAB

from .parsing import article_of


def test_every_download_and_lab_leads_to_set_up_and_nothing_to_pypi(html):
    for page in sources.pages(sources.root()):
        text = (html / page.with_suffix(".html")).read_text()
        article = article_of(text)
        assert not re.search(r"pip install \W?gpu.casebook(?!-\d)", article.text_content()), page
        if page.stem != "setup" and (
            page.parent.name == sources.LABS or article.xpath(".//*[@download]")
        ):
            assert article.xpath(".//a[contains(@href, 'setup.html')]"), page


@pytest.mark.sweep(3)
@pytest.mark.parametrize("name", case_names())
def test_a_labs_button_leads_to_colab(name, html, open_page):
    page = open_page(html / f"notebooks/{name}.html")
    assert page.get_by_role("link", name="Open in Colab").get_attribute("href") == (
        f"https://colab.research.google.com/github/owner/book/blob/{COLAB}/{name}.ipynb"
    )
    source = f"https://github.com/owner/book/blob/HEAD/notebooks/{name}.ipynb"
    assert page.locator(f"a[href^='{source}']").count()


@pytest.mark.parametrize("name", case_names())
def test_colabs_copy_of_a_lab_installs_the_wheel_beside_it(name, html):
    copy, lab = (
        nbformat.read(folder / f"{name}.ipynb", as_version=4)
        for folder in (html / COLAB, sources.root() / sources.LABS)
    )
    nbformat.validate(copy)
    install, *code = (cell.source for cell in copy.cells if cell.cell_type == "code")
    assert code == [cell.source for cell in lab.cells if cell.cell_type == "code"]
    (wheel,) = (html / COLAB).glob("*.whl")
    address = f"https://github.com/owner/book/raw/{COLAB}/{wheel.name}"
    assert install == f"%pip install --quiet --no-deps {address}"  # see `make test-colab`
    prose = "".join(cell.source for cell in copy.cells if cell.cell_type == "markdown")
    linked = re.findall(r"https://owner\.github\.io/book/([\w/]+\.html)", prose)
    assert linked and all((html / file).exists() for file in linked) and "../" not in prose


def test_the_workflow_publishes_the_branch_that_the_buttons_name():
    workflow = (sources.root() / ".github/workflows/book.yml").read_text()
    assert f"path: _build/html/{COLAB}\n" in workflow and f"origin {COLAB}\n" in workflow
