"""The primer's program runs, and its text explains the words that a reader meets first."""

import json
import re

from casebook.book import contents, magic, sources
from casebook.hardware.sanitizer import TOOLS

# Words that one kernel's worth of CUDA does not teach. Each stands for all that it begins.
TERMS = """
aligned, allocation, atomic, attention, barrier, bin, block, buffer, card, checker,
compute-sanitizer, convolution, CSR, CUDA graph, default stream, dense, divergent, eager mode,
fence, flash attention, float16, float32, fork, global memory, grid, guard, half precision, halo,
hazard, hidden size, histogram, host, kernel, key, knot, lab, lane, launch, leaf, lockstep, mask,
misaligned, NaN, non-blocking stream, objective, offset, out of bounds, overflow, padding, pool,
prefix sum, quantis, race, radix sort, recording, reduction, reproducer, scan, scratch,
shared memory, shuffle, slot, softmax, sparse matrix, spline, stream, thread, tile, uninitialized,
unsigned, upstream, vector store, vector width, Volta, vote, warp, widen, wrap,
dequantis, embedding, event, L2 distance, logit, memset, norm, scatter, stride,
allocator, cache, forward kernel, launch table, sample weight, seed, tensor, token,
asynchronous, contiguous, epilogue
"""


def cells(page):
    return json.loads((sources.root() / f"chapters/{page}.ipynb").read_bytes())["cells"]


def prose(page):
    return "\n".join("".join(c["source"]) for c in cells(page) if c["cell_type"] == "markdown")


def test_its_program_gives_a_result_and_races_without_its_barrier(capsys):
    (cell,) = (
        "".join(cell["source"]) for cell in cells("primer") if "casebook" in cell["metadata"]
    )
    program = cell.removeprefix("%%casebook\n")
    assert magic.run_cell("", program, "cpu").clean
    said = capsys.readouterr().out
    assert "block 0 wrote 63 62 61 ... 2 1 0" in said and "wrong items: 0" in said
    assert magic.run_cell("", program.replace("cuda.syncthreads()", ""), "cpu").found("race")


def test_it_explains_every_term_of_the_cards_and_the_front_page():
    texts = [prose("index"), *contents.parts()]
    for case in contents.cases():
        texts += [case.title, case.summary, case.affected, case.status, case.how_to_tell]
        texts += [case.workaround, *case.checklist, *(lead.cause for lead in case.leads)]
    used = re.sub(r"`[^`]*`|\]\([^)]*\)", "", " ".join(texts))
    # A term is in italics where it is explained, or it heads an entry.
    explained = re.findall(r"(?m)(?<!\*)\*([\w -]+)\*|^(.+)\n: ", prose("primer"))
    known = [(italic or entry).lower() for italic, entry in explained]
    terms = [*re.split(r",\s", TERMS.strip()), *TOOLS]
    needed = [term for term in terms if term in TOOLS or re.search(rf"(?i)\b{term}", used)]
    assert {"fence", "stream", "reduction", "halo", "lab"} <= set(needed)
    assert [term for term in needed if not any(one.startswith(term.lower()) for one in known)] == []


def test_each_call_in_its_table_has_a_meaning():
    rows = [row.strip("| ").split(" | ") for row in re.findall(r"(?m)^\| `.*", prose("primer"))]
    assert rows and not [call for call, _, meaning in rows if len(meaning.split()) < 3]
