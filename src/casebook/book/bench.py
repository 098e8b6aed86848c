"""What a notebook runs a case with.

bench = Bench("some_case", backend)
run = bench.check("as shipped")  # the checker's Run, which figures are drawn from
bench.who_saw("as shipped")  # beside what a GPU did, live or recorded

In a notebook, making a Bench also defines the `%%casebook` magic.
"""

import contextlib
import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from casebook.book import magic
from casebook.book.case import SHIPPED, Case, Cpp, Experiment, load_case
from casebook.book.program import Program
from casebook.checker import cpu
from casebook.hardware import backends, cpp, failures, gpu, process
from casebook.hardware.recordings import NoRecording, Recordings
from casebook.model.run import Run

if TYPE_CHECKING:
    from IPython.display import Markdown

    from casebook.book.cpp_checks import NoCompiler

_ORDER = ("interleave", "warp_order", "orders", "order", "queries")


class Bench:
    """One case on one backend: "cpu", "gpu", or "auto" for a GPU if one works."""

    def __init__(self, name: str, backend: str = "auto") -> None:
        self.case = load_case(name)
        self.backend = backends.resolve(backend)
        self._gpu_by_chance = backend == "auto" and self.backend == "gpu"
        self._checked: dict[bytes, Run] = {}
        self._checked_cpp: dict[bytes, Run | NoCompiler] = {}
        magic.register(self.backend, self)

    def check(
        self, experiment: str | None = None, /, *, trace: bool = True, **settings: Any
    ) -> Run:
        """The checker's run of an experiment, of these settings, or of one changed by them.

        The settings are `variant`, the parameters of `main`, and the checker's `interleave`,
        `warp_order`, `orders`, `order` and `queries`.
        """
        base = None if experiment is None else self._numba_experiment(experiment)
        chosen = self._changed(base, settings)
        if (key := _key(chosen, trace)) not in self._checked:
            name, source = self.case.file_name(chosen.variant), self.case.source(chosen.variant)
            run = cpu.run(name, dict(chosen.parameters), source=source, trace=trace, **chosen.order)
            if run.ending == "interrupted":
                raise KeyboardInterrupt
            self._checked[key] = run
        return self._checked[key]

    def check_cpp(
        self, experiment: str | None = None, /, *, trace: bool = True, **settings: Any
    ) -> "Run | NoCompiler":
        """As `check`, of the CUDA C++ program, where there is nvcc to build it."""
        from casebook.book import cpp_checks

        base = None if experiment is None else self._cpp_experiment(experiment)
        chosen = self._changed(base, settings)
        if (key := _key(chosen, trace)) not in self._checked_cpp:
            self._checked_cpp[key] = cpp_checks.check(self._cpp, chosen, trace=trace)
        return self._checked_cpp[key]

    def try_it(self, experiment: str) -> object:
        """The experiment as a download and two commands, with what it prints, and a Run button."""
        from casebook.book.draw.results import try_it

        return try_it(self, experiment)

    def as_script(self, experiment: str) -> tuple[str, Run]:
        """What the program prints on the checker with the experiment's flags, and its Run."""
        program, printed = Program.of(self.case, experiment), io.StringIO()
        name, flags, order = program.name, program.flags, program.order
        with contextlib.redirect_stdout(printed):
            run = cpu.run(name, args=flags, source=program.source, trace=False, **order)
        called = self.check(experiment, **order)
        assert (run.ending, run.findings) == (called.ending, called.findings), (
            f"with {flags}, {name} does not do what the experiment “{experiment}” does: {run.error}"
        )
        return printed.getvalue(), run

    def experiment_in(self, cell: str) -> str | None:
        """The experiment that this `%%casebook` cell runs, unless the reader has changed it."""
        leading = self.case.leading
        same = (name for name in leading.experiments if Program.of(leading, name).cell == cell)
        return next(same, None)

    def hardware(self, experiment: str) -> Run | NoRecording:
        """A live run on the gpu backend; otherwise the current recording, if there is one."""
        self._numba_experiment(experiment)
        if self.backend == "gpu":
            return self._unless_failed(experiment, self._live[experiment])
        return self._recordings.get(experiment)

    def cpp(self, experiment: str) -> Run | NoRecording:
        """As `hardware`, of the CUDA C++ program. It is live only where there is nvcc too."""
        self._cpp_experiment(experiment)
        if self.backend == "gpu" and cpp.nvcc():
            return self._unless_failed(experiment, self._live_cpp[experiment])
        return self._cpp.recordings.get(experiment)

    def hardware_label(self, experiment: str) -> str:
        """Where `hardware` gets its result, for a table that mixes sources."""
        run = self.hardware(experiment)
        return run.LABEL if isinstance(run, NoRecording) else str(run.where)

    def who_saw(self, experiment: str) -> object:
        """What the checker, the GPU and each sanitizer tool saw, in each language, to display."""
        from casebook.book.draw.evidence import who_saw, who_saw_in_cpp

        in_cpp = None
        if self._in_cpp(experiment):
            in_cpp = self.check_cpp(experiment), self.cpp(experiment)
        chosen = self.case.experiment(experiment)
        if in_cpp and self.case.only_models:
            model = (self.check(experiment), self.hardware(experiment)) if chosen.numba else None
            return who_saw_in_cpp(in_cpp, model, self.case.only_models)
        return who_saw(
            self.check(experiment), self.hardware(experiment), in_cpp, chosen.cpp_differs
        )

    def on_checker(
        self, *experiments: str, say: Callable[..., str], expect: Callable[..., object]
    ) -> "Markdown":
        """As `on_hardware`, of the C++ program on the checker, with a note if there is no nvcc."""
        from IPython.display import Markdown

        runs: list[Run] = []
        for name in experiments:
            if not isinstance(run := self.check_cpp(name), Run):
                return Markdown(_note(str(run)))
            runs.append(run)
        assert expect(*runs), f"{experiments}: {[(run, run.error, run.findings) for run in runs]}"
        return Markdown(say(*runs))

    def on_hardware(
        self,
        *experiments: str,
        say: Callable[..., str],
        expect: Callable[..., object] | None = None,
        in_cpp: bool = False,
    ) -> "Markdown":
        """A claim about hardware, with where it was seen, or a note on why it cannot be made.

        `expect` and `say` are each given one Run an experiment. `expect` must return something
        true, and `say` returns the Markdown to show. With `in_cpp`, they are the C++ program's.
        """
        from IPython.display import Markdown

        runs: list[Run] = []
        for name in experiments:
            run = self.cpp(name) if in_cpp else self.hardware(name)
            if isinstance(run, NoRecording):
                return Markdown(_note(str(run)))
            if broken := failures.of_sanitizer(run):
                return Markdown(_note(f"{run.where}: {broken}."))
            runs.append(run)
        where = "; ".join(dict.fromkeys(str(run.where) for run in runs))
        if (claim := _claim(runs, say, expect)) is None:
            names = ", ".join(f"“{name}”" for name in experiments)
            surprise = f"{where}: {names} did not behave as this page expects."
            # Most of these faults are undefined behaviour, and a reader's card may well differ.
            if self._gpu_by_chance:
                return Markdown(_note(f"{surprise} Build with the cpu backend for the recording."))
            raise AssertionError(f"{surprise} {[(run, run.error, run.findings) for run in runs]}")
        return Markdown(f"{claim}\n{_note(where)}")

    def _unless_failed(self, experiment: str, run: Run) -> Run | NoRecording:
        if not (why := failures.of_program(run)):
            return run
        failed = failures.FailedRun(experiment, f"on {run.where.device}: {why.rstrip('.')}")
        # Whoever asked for the gpu backend may be testing, and must not get a pass.
        if not self._gpu_by_chance:
            raise RuntimeError(str(failed))
        return failed

    def _changed(self, base: Experiment | None, settings: Mapping[str, Any]) -> Experiment:
        base = base or Experiment(SHIPPED, order=self.case.order)
        inherited = {} if "order" in settings else base.order  # a seed fixes the whole order
        given = {"variant": base.variant, **inherited, **base.parameters, **settings}
        variant = given.pop("variant")
        order = {name: given.pop(name) for name in _ORDER if name in given}
        return replace(base, variant=variant, parameters=given, order=order)

    def _numba_experiment(self, experiment: str) -> Experiment:
        if not (chosen := self.case.experiment(experiment)).numba:
            raise LookupError(f"{self.case.name} runs {experiment!r} only in CUDA C++")
        return chosen

    def _cpp_experiment(self, experiment: str) -> Experiment:
        if not self._in_cpp(experiment):
            raise LookupError(f"{self.case.name} does not run {experiment!r} in CUDA C++")
        return self.case.experiment(experiment)

    def _in_cpp(self, experiment: str) -> bool:
        self.case.experiment(experiment)
        return bool(self.case.cpp) and experiment in self._cpp.experiments

    @property
    def _cpp(self) -> Cpp:
        return Cpp(self.case)

    @cached_property
    def _live(self) -> dict[str, Run]:
        return _run_live(self.case, self.case.numba_experiments, gpu.run_many)

    @cached_property
    def _live_cpp(self) -> dict[str, Run]:
        return _run_live(self._cpp, self._cpp.experiments, cpp.run_many)

    @cached_property
    def _recordings(self) -> Recordings:
        return self.case.recordings


def _key(chosen: Experiment, trace: bool) -> bytes:
    settings = sorted({**chosen.order, **chosen.parameters}.items())
    return pickle.dumps([trace, *map(pickle.dumps, [chosen.variant, *settings])])


def _claim(
    runs: Sequence[Run], say: Callable[..., str], expect: Callable[..., object] | None
) -> str | None:
    """What `say` makes of the runs, or None if they are not as the page expects."""
    try:
        return say(*runs) if expect is None or expect(*runs) else None
    except KeyError:
        if all(run.ending == "finished" for run in runs):
            raise
        return None  # a run that stopped early has no outputs


def _run_live(
    program: Case | Cpp,
    experiments: Mapping[str, Experiment],
    run_many: Callable[..., dict[str, Run]],
) -> dict[str, Run]:
    def run_variant(variant: str) -> dict[str, Run]:
        jobs = {name: one for name, one in experiments.items() if one.variant == variant}
        return run_many(program.file_name(variant), jobs, source=program.source(variant))

    variants = dict.fromkeys(one.variant for one in experiments.values())
    batches = process.in_parallel([partial(run_variant, variant) for variant in variants])
    return {name: run for batch in batches for name, run in batch.items()}


def _note(text: str) -> str:
    from casebook.book.markup import render  # a lab runs with no Jinja

    return render("claim.html", text=" ".join(text.split())).body
