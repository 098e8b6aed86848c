"""Pages as lxml's trees, for a test that reads many: BeautifulSoup takes many times as long."""

import lxml.html

_PARSER = lxml.html.HTMLParser(huge_tree=True)  # or it would cut a large page short


def parsed(text):
    return lxml.html.document_fromstring(text, _PARSER)


def article_of(text):
    (article,) = parsed(text).xpath(f"//article{of_class('bd-article')}")
    return article


def of_class(name):
    """A predicate of XPath."""
    return f"[contains(concat(' ', normalize-space(@class), ' '), ' {name} ')]"
