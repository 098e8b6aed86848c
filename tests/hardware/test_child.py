"""The gpu backend and its real child process, on synthetic stand-ins and replayed logs."""

from dataclasses import replace

import pytest

import casebook
from casebook import cli
from casebook.hardware import gpu, sanitizer
from casebook.lab import Lab
from casebook.model.run import Launch


def sweep(program, *calls, **options):
    jobs = {str(number): gpu.Script(parameters=call) for number, call in enumerate(calls)}
    return list(gpu.run_many(program, jobs, **options).values())


def test_a_run_has_its_outputs_launches_source_and_place(synthetic):
    run = gpu.run(synthetic, {"at": 2, "launches": 2})
    assert run.ending == "finished" and run.outputs["out"].nonzero()[0].tolist() == [2]
    assert run.launches == (Launch("copy", (2, 1, 1), (32, 1, 1), line=17),) * 2
    assert run.sources == {str(synthetic): synthetic.read_text()}
    assert str(run.where) == "synthetic (no GPU), live" and run.where.versions["numba-cuda"] == "0"
    assert run.unchecked == "it was not run under compute-sanitizer"


def test_a_script_gets_its_arguments_and_is_heard(synthetic, capsys):
    assert gpu.run(synthetic, args=["a b"], tools=["memcheck"]).clean
    assert capsys.readouterr().out == "given ['a b']\n"


def test_a_kernel_that_cannot_be_linked_with_line_numbers_is_linked_another_way(synthetic):
    synthetic.write_text(
        synthetic.read_text().replace("copy", "half").replace("half_to", "copy_to")
    )
    run = gpu.run(synthetic, {})
    assert run.ending == "finished" and run.launches[0].kernel == "half"


def test_a_sweep_shares_a_child_until_a_fault_ends_it(synthetic):
    first, second, faulty, last = sweep(synthetic, {}, {}, {"at": 9}, {})
    assert faulty.ending == "crashed" and "ILLEGAL_ADDRESS" in faulty.error and not faulty.outputs
    assert first.outputs["out"][0] == second.outputs["out"][0] != last.outputs["out"][0]
    assert faulty.parameters == {"at": 9} and len(last.launches) == 1


def test_a_refused_launch_is_a_finding_and_one_after_a_fault_is_not(synthetic):
    refused, after_fault = sweep(synthetic, {"block": 2048}, {"at": 9, "launches": 2})
    (found,) = refused.findings
    assert (found.kind, found.line, found.found_by) == ("invalid-launch", 17, "driver")
    assert "INVALID_VALUE" in refused.launches[0].error
    assert after_fault.ending == "crashed" and not after_fault.findings


@pytest.mark.parametrize(
    ("then", "ending", "error"),
    [
        ("1 / 0", "exception", "ZeroDivisionError"),
        ("sys.exit(3)", "exception", "SystemExit: 3"),
        ("os._exit(7)", "crashed", "died with status 7"),
        # It dies half-way through writing an event.
        (
            "open(sys.orig_argv[-1], 'ab', 0).write(b'\\x80\\x04\\x95'); os._exit(7)",
            "crashed",
            "status 7",
        ),
    ],
)
def test_a_bad_ending_keeps_its_launches_and_spares_the_next_run(synthetic, then, ending, error):
    bad, good = sweep(synthetic, {"then": then}, {})
    assert (bad.ending, len(bad.launches)) == (ending, 1) and error in bad.error
    assert good.ending == "finished"


@pytest.mark.slow
def test_a_run_has_a_time_limit(synthetic):
    run = gpu.run(synthetic, {"then": "time.sleep(600)"}, timeout=2)
    assert run.ending == "limit" and "2 s" in run.error


def test_a_sanitizers_finding_lands_in_a_program_that_was_given_as_text(synthetic, replay):
    replay("memcheck-global-write")
    name, source = f"nowhere/{synthetic.name}", synthetic.read_text()
    run = gpu.run(name, {}, source=source, tools=["memcheck"])
    (found,) = run.findings
    assert (found.found_by, found.file, found.line) == ("memcheck", name, 11)
    assert run.program == name and run.sources == {name: source}


def test_a_missing_sanitizer_is_not_clean(synthetic, monkeypatch):
    monkeypatch.setattr(sanitizer, "find", lambda: None)
    run = gpu.run(synthetic, {}, tools=["memcheck"])
    assert run.ending == "finished" and not run.clean and "not found" in run.unchecked


def test_a_gpu_that_cannot_be_opened_says_why(synthetic, monkeypatch):
    monkeypatch.setenv("SYNTHETIC_PROBLEM", "no driver")
    assert gpu.available().reason == "RuntimeError: no driver"
    with pytest.raises(gpu.Unavailable, match="no driver"):
        gpu.run(synthetic, {})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log", "status"),
    [("memcheck-clean", 0), ("memcheck-global-write", 1), ("synthetic-refusal", 2)],
)
def test_the_commands_exit_status(synthetic, replay, log, status):
    replay(log)
    assert cli.main(["check", str(synthetic), "--backend", "gpu"]) == status


def test_an_ignore_comment_accepts_what_the_sanitizer_found(synthetic, replay):
    comment = "os.getpid()  # casebook: ignore[out-of-bounds]"
    synthetic.write_text(synthetic.read_text().replace("os.getpid()", comment))
    replay("memcheck-global-write")
    run = casebook.check(synthetic, backend="gpu")
    assert {found.line for found in run.ignored} == {11} and not run.findings
    cut_short = replace(run.sanitizer[0], detail="it ran out of time")
    assert run.clean and not replace(run, sanitizer=(cut_short,)).clean


def test_an_error_is_kept_without_its_colours(synthetic):
    (run,) = sweep(synthetic, {}, source="raise TypeError('\\x1b[1mno\\x1b[0m')")
    assert run.error == "TypeError: no"


def test_a_lab_keeps_a_cell_that_could_hang_off_the_card(synthetic, program, capsys):
    lab = Lab("colliding_adds", "gpu")
    run = lab.run_cell("", program("if t < 16:\n    cuda.syncthreads()\ncuda.syncthreads()"))
    assert run.where.backend == "cpu" and run.found("divergent-barrier")
    assert "could hang a GPU" in capsys.readouterr().out
    assert lab.run_cell("", synthetic.read_text()).where.backend == "gpu"
