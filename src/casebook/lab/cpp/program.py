"""A reader's C++, built once with the driver, and then run on the checker for each trial.

program = Program(fix.cpp, source)  # or Unbuilt, which holds the verdict
program.run(trial.arguments, interleave="lanes").outputs["out"]
"""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from casebook import toolkit
from casebook.book.cpp_cells import FILE, names_for
from casebook.checker.frontends import cpp
from casebook.lab import limits
from casebook.lab.cpp import signature
from casebook.lab.cpp.files import lab_named_in
from casebook.lab.cpp.signature import FUNCTION
from casebook.lab.description import Cpp
from casebook.lab.verdict import Verdict
from casebook.model.relocation import renamed
from casebook.model.run import Run, Where
from casebook.toolkit import refusals

MOST_BYTES = 2**30  # of the host's own memory

_DRIVER = "casebook-grader.cu"


class Unbuilt(Exception):
    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Program:
    def __init__(self, lab: Cpp, source: str) -> None:
        self._lab, self._source, self._signature = lab, source, signature.of(lab.starter)
        named = lab_named_in(source) or ""
        self._name = f"{named}.cu" if named.isidentifier() else FILE  # as it was handed out
        try:
            self._tools = toolkit.require()
            self._file = str(toolkit.staged(FILE, source))
            self._driver = str(toolkit.staged(_DRIVER, self._driver_text()))
            self._executable = str(toolkit.build([self._driver], (), self._tools))
        except toolkit.CompileError as error:
            raise Unbuilt(self._why_not(error)) from None
        except (OSError, ValueError) as error:
            raise Unbuilt(Verdict(None, f"This could not be graded: {error}.")) from None

    def run(self, arguments: Mapping[str, Any], **options: Any) -> Run:
        """`options` are the checker's. The Run has the output "out" if `solve` returned."""
        with (
            tempfile.TemporaryDirectory(prefix="casebook") as folder,
            open(os.devnull, "wb") as nowhere,
        ):
            given, result = Path(folder, "arguments"), Path(folder, "result")
            given.write_bytes(self._packed(arguments))
            # A second later than the checker's own deadline, which can name the kernel.
            words = [given, result, int(limits.MOST_SECONDS) + 1, MOST_BYTES]
            run = cpp.run_built(
                self._executable,
                [*map(str, words)],
                output=nowhere,
                timeout=limits.QUIET_SECONDS,
                **options,
            )
            written = result.read_bytes() if result.exists() else b""
        if written[:1] in (b"q", b"d") and len(written) % 8 == 1:
            run = replace(run, outputs={"out": np.frombuffer(written[1:], written[:1].decode())})
        elif run.ending == "finished":
            run = replace(run, ending="exception", error=f"it exited before {FUNCTION} returned")
        elif "SIGALRM" in str(run.error):
            late = f"it was still running after {limits.MOST_SECONDS} seconds, and may never end"
            run = replace(run, ending="limit", error=late)
        return self._as_the_readers(run)

    def _packed(self, arguments: Mapping[str, Any]) -> bytes:
        parts = []
        for parameter in self._signature.parameters:
            derive = self._lab.derived.get(parameter.name)
            value = derive(arguments) if derive else arguments[parameter.name]
            items = np.asarray(value).astype(parameter.dtype)
            parts += [np.uint64(items.size).tobytes(), items.tobytes()]
        return b"".join(parts)

    def _driver_text(self) -> str:
        names = [f"casebook_{one.name}" for one in self._signature.parameters]
        reads = [
            f"  auto {name} = casebook_driver::next_{'vector' if one.is_vector else 'number'}"
            f"<{one.item}>();"
            for name, one in zip(names, self._signature.parameters, strict=True)
        ]
        return "\n".join(
            [
                Path(__file__).with_name("driver.cuh").read_text("utf-8"),
                "#define main casebook_readers_main",
                f'#include "{self._file}"',
                "#undef main",
                "int main(int, char** casebook_words) {",
                "  casebook_driver::begin(casebook_words);",
                *reads,
                f"  casebook_driver::finish({FUNCTION}({', '.join(names)}));",
                "}\n",
            ]
        )

    def _as_the_readers(self, run: Run) -> Run:
        run = replace(run, sources={**run.sources, self._file: self._source})
        ours = names_for(self._executable, self._name) | names_for(self._driver, _DRIVER)
        return renamed(run, ours | names_for(self._file, self._name))

    def _why_not(self, error: toolkit.CompileError) -> Verdict:
        run = self._refused(error)
        if not run.findings:  # a limit of this machine, and no fault of the program's
            return Verdict(None, f"This could not be graded, since {run.error}.")
        # An error in the driver may follow from a brace that the reader's file leaves open.
        if run.findings[0].file != self._name:
            if not (alone := self._refused_alone()):
                return Verdict(
                    False,
                    f"The grader could not call {FUNCTION}. Define it as the starter does: "
                    f"{self._signature.text}.",
                )
            run = alone
        first = run.findings[0]
        what = f"Line {first.line}" if first.line and first.file == self._name else "The program"
        own = replace(run, findings=tuple(one for one in run.findings if one.file != _DRIVER))
        reason = first.message.rstrip(".")
        return Verdict(False, f"{what} does not compile: {reason}.", limits.for_a_lab(own))

    def _refused_alone(self) -> Run | None:
        try:
            toolkit.build([self._file], (), self._tools)
        except toolkit.CompileError as error:
            run = self._refused(error)
            return run if run.findings else None  # with no main, it is still an answer
        return None

    def _refused(self, error: toolkit.CompileError) -> Run:
        run = refusals.refused(error, [self._file], self._tools, Where("cpu"))
        return renamed(run, {self._file: self._name, self._driver: _DRIVER})
