"""`pytest --casebook` runs a project's own kernel tests under the checker."""

import contextlib
import sys
from collections.abc import Generator
from dataclasses import astuple
from typing import Any

import pytest

_NEWS = "casebook_news"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("casebook", "checking numba.cuda kernels without a GPU").addoption
    add(
        "--casebook",
        action="store_true",
        help="run kernels on the checker; an error fails its test",
    )
    add("--casebook-strict", action="store_true", help="the same, and a warning fails it too")
    add("--casebook-blocks", type=int, metavar="N", help="check only N blocks of each launch")
    add("--casebook-queries", choices=("busy", "done"), help="the first answer to a query")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, because a conftest.py may import the kernels.
    options = early_config.known_args_namespace
    blocks, queries = options.casebook_blocks, options.casebook_queries
    if options.casebook or options.casebook_strict or queries or blocks is not None:
        from casebook.checker.frontends.numba.hosting.watch import watching
        from casebook.checker.runtime.session import Options

        try:
            chosen = Options(blocks=blocks, queries=queries or Options.queries)
        except ValueError as error:
            raise pytest.UsageError(f"--casebook-blocks: {error}") from None
        stack = contextlib.ExitStack()
        early_config.add_cleanup(stack.close)
        checking = _Checking(early_config, options.casebook_strict)
        checking.watch = stack.enter_context(watching("pytest", chosen, checking.leave))
        early_config.pluginmanager.register(checking)


class _Checking:
    watch: Any

    def __init__(self, config: pytest.Config, strict: bool) -> None:
        from casebook.model.ignores import Ignores

        self.config, self.strict, self.ignores = config, strict, Ignores()
        self.launches = self.partial = self.faults = 0
        self.cancelled = False
        self.notes: dict[str, None] = {}
        self.late: dict[str, None] = {}  # failures after the last test
        self.unchecked: dict[str, None] = {}  # tests
        self.ignored: dict[str, None] = {}
        self.untried: dict[tuple[Any, ...], None] = {}  # queries
        self.unused: dict[tuple[Any, ...], bool] = {}  # each comment, and whether it still is

    def leave(self, run: Any) -> int:
        """A test called os._exit."""
        from casebook.report import terminal

        if capture := self.config.pluginmanager.getplugin("capturemanager"):
            capture.suspend_global_capture()
        run = self.ignores.apply(run)
        text = terminal.report(run)
        print(
            f"\n{text}\nThe process was ended before the tests were.", file=sys.stderr, flush=True
        )
        return 1 if self.faults or self._faults(run) else 2

    def _faults(self, run: Any) -> int:
        return len(run.findings if self.strict else run.errors)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        return self._judged((yield))

    # Outermost, so that xfail has had its say and cannot excuse what is found.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        return self._judged((yield))

    def _judged(self, report: Any) -> Any:
        """Give the report what was found since the last one. It may travel from a worker."""
        failure, news = self._news(report.nodeid)
        if failure:
            earlier = f"{report.longreprtext}\n\n" if report.failed else ""
            report.outcome, report.longrepr = "failed", earlier + failure
            vars(report).pop("wasxfail", None)
        setattr(report, _NEWS, news)
        return report

    def _news(self, name: str) -> tuple[str, dict[str, Any]]:
        """Why the test fails, if it does, and what the summary needs."""
        from casebook.report import terminal

        self.watch.name = name
        run = self.ignores.apply(self.watch.result())
        self.watch.session.start_afresh()
        unchecked = bool(run.unseen or (run.launches and run.unchecked))
        doubtful = bool(run.findings) or unchecked
        fails = run.errors or run.ending != "finished" or (self.strict and doubtful)
        text = terminal.report(run) if fails or doubtful else ""
        return text if fails else "", {
            "launches": len(run.launches),
            "partial": run.partial,
            "faults": self._faults(run),
            "notes": [text] if doubtful and not fails else [],
            "untried": [astuple(one) for one in run.untried_answers],
            "unchecked": [name] if unchecked else [],
            "ignored": [f"{one.file}:{one.line}: ignored: {one.kind}" for one in run.ignored],
            "comments": [
                (astuple(each.unused()), each not in self.ignores.used)
                for each in self.ignores.known
            ],
        }

    def pytest_runtest_logreport(self, report: Any) -> None:
        if news := getattr(report, _NEWS, None):
            self._add(news)

    pytest_collectreport = pytest_runtest_logreport

    def _add(self, news: dict[str, Any]) -> None:
        self.launches += news["launches"]
        self.partial += news["partial"]
        self.faults += news["faults"]
        for name in ("notes", "unchecked", "ignored"):
            getattr(self, name).update(dict.fromkeys(news[name]))
        self.untried |= dict.fromkeys(map(tuple, news["untried"]))
        for comment, unused in news["comments"]:
            self.unused[tuple(comment)] = unused and self.unused.get(tuple(comment), True)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if last := getattr(node, "workeroutput", {}).get(_NEWS):
            self._add_last(*last)

    def _add_last(self, failure: str, news: dict[str, Any]) -> None:
        self._add(news)
        self.late |= dict.fromkeys(filter(None, [failure]))

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest also interrupts itself, as for a finding while it imports the tests.
        self.cancelled = excinfo.type is KeyboardInterrupt

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus != pytest.ExitCode.INTERRUPTED:
            self.watch.finish()
        last = self._news("after the last test")
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[_NEWS] = last
            return
        self._add_last(*last)
        if self.faults and not self.cancelled:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif session.exitstatus == pytest.ExitCode.OK and not session.config.option.collectonly:
            session.exitstatus = 1 if self.late else 2 if self.unchecked or not self.launches else 0

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("casebook")
        unused = ["{}:{}: note: {}".format(*one) for one, still in self.unused.items() if still]
        untried = [
            f"{file}:{line}: note: {reason.replace('--queries', '--casebook-queries')}"
            for file, line, reason in self.untried
        ]
        for line in (*self.notes, *self.late, *self.ignored, *unused, *untried):
            terminalreporter.write_line(line)
        summary = f"Launches run on the checker (CPU model): {self.launches:,}."
        if not self.launches:
            summary = "Nothing was checked: no test launched a kernel."
        if self.ignored:
            summary += f" Findings ignored: {len(self.ignored):,}."
        if self.partial:
            summary += " The result is partial: some blocks were skipped."
        if self.untried:
            summary += f' Queries for which "done" was not tried: {len(self.untried):,}.'
        if self.unchecked:
            summary += f" Tests not wholly checked: {len(self.unchecked):,}."
        terminalreporter.write_line(summary)
