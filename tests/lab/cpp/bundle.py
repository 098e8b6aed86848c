"""Many answers to one lab in one program, since most of nvcc's time goes on its headers."""

import os
import re
from unittest import mock

import numpy as np

from casebook.lab import grading

_INCLUDE = re.compile(r"(?m)^#include .*\n")
_CHOOSER = """
template <class T> std::vector<{item}> listed(std::vector<T> all) {{
  return std::vector<{item}>(all.begin(), all.end());
}}
template <class T> std::vector<{item}> listed(T one) {{ return {{({item})one}}; }}

template <class... T> std::vector<{item}> solve(T&... given) {{
  switch (atoi(getenv("ANSWER"))) {{
{cases}
  }}
  abort();
}}
"""


class Bundle:
    def __init__(self, fix, answers):
        """`answers` has the text of each, by its label."""
        self.fix, self._texts = fix, list(dict.fromkeys(answers.values()))
        self._answers = answers
        trial = next(iter(fix.trials(np.random.default_rng(0))))
        includes = sorted({line for text in self._texts for line in _INCLUDE.findall(text)})
        spaces = [
            f"namespace a{at} {{\n{_INCLUDE.sub('', text)}}}\n"
            for at, text in enumerate(self._texts)
        ]
        cases = [
            f"    case {at}: return listed(a{at}::solve(given...));" for at in range(len(spaces))
        ]
        item = "long long" if trial.expected.dtype.kind == "i" else "double"
        self.source = "".join(
            [*includes, *spaces, _CHOOSER.format(item=item, cases="\n".join(cases))]
        )

    def __contains__(self, label):
        return label in self._answers

    def grade(self, label, fix=None):
        chosen = {"ANSWER": str(self._texts.index(self._answers[label])), "WAY": label}
        with mock.patch.dict(os.environ, chosen):
            return grading.grade(fix or self.fix, self.source)

    def line(self, number):
        return self.source.splitlines()[number - 1]
