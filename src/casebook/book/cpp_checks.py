"""A case's CUDA C++ program on the checker, with its outputs read as a GPU run's are."""

import tempfile
from dataclasses import dataclass, replace
from typing import Any

from casebook import toolkit
from casebook.book.case import Cpp, Experiment
from casebook.book.variants import unmarked
from casebook.checker.frontends import cpp as front_end
from casebook.hardware import cpp
from casebook.hardware.flags import as_flags
from casebook.model.relocation import renamed
from casebook.model.run import Run


@dataclass(frozen=True)
class NoCompiler:
    """In place of a Run, where C++ cannot be built. It is false."""

    reason: str

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"The checker did not run the C++ program for this page, since {self.reason}."


def check(program: Cpp, experiment: Experiment, **options: Any) -> Run | NoCompiler:
    """Of the file that a reader downloads. `options` are as for `casebook.check`."""
    if problem := toolkit.missing():
        return NoCompiler(problem)
    name = program.file_name(experiment.variant)
    file = str(toolkit.staged(name, unmarked(program.source(experiment.variant))))
    options = {**(experiment.order or program.case.order), **options}
    flags, args = options.pop("nvcc", ()), as_flags(experiment.parameters)
    with tempfile.TemporaryFile() as output:
        run = front_end.run([file], flags, args, env=cpp.ASK_FOR_OUTPUTS, output=output, **options)
        output.seek(0)
        outputs = cpp.outputs_in(output.read().decode(errors="replace"))
    if run.ending == "interrupted":
        raise KeyboardInterrupt
    return replace(renamed(run, {file: name}), parameters=experiment.parameters, outputs=outputs)
