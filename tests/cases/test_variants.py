"""Patches, the variants that they make, and an experiment's flags."""

import argparse
import difflib
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from casebook.book import patches
from casebook.book.case import case_names, load_case
from casebook.hardware.flags import as_flags


@pytest.mark.parametrize(
    ("patch", "result"),
    [
        ("@@\n a\n-b\n+x\n", "a\nx\n\nab\n"),
        ("@@ -70,2 +90,2 @@ def f():\n-a\n+x\n@@\n ab\n+y\n", "x\nb\n\nab\ny\n"),
        ("@@\n b\n\n-ab\n", "a\nb\n\n"),  # an editor has trimmed the blank line's space
        ("@@\n-b\n+\\1 (", "a\n\\1 (\n\nab\n"),
    ],
)
def test_a_hunk_is_placed_by_its_whole_lines(patch, result):
    assert patches.patched("a\nb\n\nab\n", patch) == result


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        ("-a\n+b\n", "no hunk"),
        ("@@\n-c\n", "0 places"),
        ("@@\n-a\n+c\n", "2 places"),
        ("@@\n+c\n", "places, not one"),
        ("@@\nb\n", "unlike 'b'"),
    ],
)
def test_a_patch_that_could_mean_something_else_is_refused(patch, said):
    with pytest.raises(ValueError, match=said):
        patches.patched("a\na\nb\n", patch)


@given(*[st.lists(st.integers(0, 30), min_size=1, unique=True).map(sorted)] * 2)
def test_it_applies_what_diff_writes(before, after):
    assume(before != after)
    old, new = ([f"{number}\n" for number in numbers] for numbers in (before, after))
    assert patches.patched("".join(old), "".join(difflib.unified_diff(old, new))) == "".join(new)


@pytest.mark.parametrize(
    ("patch", "base"),
    [
        ("--- merged.py\t2026-01-01\n+++ mended.py\n@@\n", "merged"),
        ("diff --git a/merged.py b/mended.py\n--- a/merged.py\n@@\n", "merged"),
        ("@@\n--- x\n", None),
    ],
)
def test_the_header_names_the_base(patch, base):
    assert patches.base(patch) == base


@pytest.fixture
def case_of(tmp_path):
    def make(saved=str.encode, **variants):
        (tmp_path / "reproducer.py").write_bytes(saved("a = 1  # FAULT\n"))
        for name, patch in variants.items():
            (tmp_path / f"{name}.patch").write_bytes(saved(patch))
        return replace(load_case(case_names()[0]), folder=tmp_path)

    return make


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_a_variant_builds_on_another_however_the_files_were_saved(case_of, saved):
    case = case_of(saved, one="@@\n-a = 1  # FAULT\n+a = 2\n", two="--- one.py\n@@\n a = 2\n+b\n")
    assert list(map(case.source, case.variants)) == ["a = 1  # FAULT\n", "a = 2\n", "a = 2\nb\n"]
    assert case.line("FAULT") == 1


@pytest.mark.parametrize(
    ("variants", "said"),
    [
        ({}, "no variant 'one'; it has: shipped"),
        ({"one": "--- two.py\n@@\n", "two": "@@\n-b\n"}, "two.patch does not apply"),
        ({"one": "--- two.py\n@@\n", "two": "--- one.py\n@@\n"}, "one.patch is based on itself"),
    ],
)
def test_a_variant_that_cannot_be_made_names_the_file(case_of, variants, said):
    with pytest.raises(ValueError, match=said):
        case_of(**variants).source("one")


def test_argparse_reads_the_flags_back():
    settings = {"end_bit": 0, "shift": -1, "sizes": [3, 4], "walk": True, "name": "a b"}
    settings |= {"packed": False, "leftover": None}
    parser = argparse.ArgumentParser()
    for flag in ("--end-bit", "--shift", "--leftover"):
        parser.add_argument(flag, type=int)
    for flag in ("--walk", "--packed"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--name")
    assert vars(parser.parse_args(as_flags(settings))) == settings


def test_the_checkers_lists_are_one_word():
    assert as_flags({"warp_order": (2, 0, 1)}, ",") == ["--warp-order", "2,0,1"]
