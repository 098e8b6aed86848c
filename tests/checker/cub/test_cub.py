"""NVIDIA's CUB and Thrust give right answers and no false alarm, and their misuse is found.

nvcc is slow on them, so `make test` builds one algorithm of each design, and CI builds them all.
"""

import re
import tempfile
from pathlib import Path

import pytest

from casebook import toolkit
from casebook.checker.frontends.cudart.hosting import run_executable
from casebook.checker.runtime.session import Options

from ... import compiler
from ...sweeps import EXHAUSTIVE

pytestmark = pytest.mark.xdist_group("cub")

HERE = Path(__file__).parent
# Enough items for several tiles, and for the radix sort to be onesweep.
SIZES = {"block": 0, "device": 12_000, "ordering": 0, "thrust": 6_000}


@pytest.fixture(scope="module")
def check(nvcc):
    """Runs some cases of a file. Returns the Run, and the lines that the program printed."""
    flags = ["-arch=compute_80", "-code=compute_80", "-lineinfo", "-cudart=shared", "--no-compress"]
    flags += ["-Xcompiler=-g1", *["-DEVERY_CASE"] * EXHAUSTIVE]
    program = compiler.output(nvcc, HERE / "cases.cu", *flags)

    def run(file, cases=(), **options):
        with tempfile.TemporaryFile() as output:
            command = [str(program), file, str(SIZES[file]), *cases]
            made = run_executable(
                file, command, Options(**options), toolkit.require(), output=output
            )
            output.seek(0)
            return made, output.read().decode().splitlines()

    return run


def faults_in(file):
    """By case: the kind, file and line of the finding that a comment asks for."""
    path = HERE / f"{file}.cuh"
    return {
        case: (kind, str(path), number)
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for case, kind in re.findall(r"(\w+): ([\w-]+)(?:,|$)", line.partition("  // ")[2])
    }


def assert_right_and_clean(check, file, cases, **options):
    run, printed = check(file, cases, **options)
    assert (run.findings, run.unchecked) == ((), None)
    assert cases and printed == [f"{case}: right" for case in cases]
    return run


@pytest.mark.parametrize(
    ("file", "orders"), [("block", 2), ("ordering", 2), ("device", 1), ("thrust", 1)]
)
def test_right_use_is_right_and_clean(check, file, orders):
    cases = [case for case in check(file)[1] if case not in faults_in(file)]
    run = assert_right_and_clean(check, file, cases, orders=orders)
    assert any("Onesweep" in launch.kernel for launch in run.launches) or file != "device"


def test_a_look_back_is_clean_when_some_blocks_run_ahead(check):
    assert_right_and_clean(check, "device", ["scan", "wide_scan", "reduce_by_key"], order=2)


@pytest.mark.parametrize("file", SIZES)
def test_misuse_is_found_on_the_users_line(check, file):
    assert faults_in(file)
    for case, fault in faults_in(file).items():
        run, _ = check(file, [case])
        found = {(one.kind, one.file, one.line) for one in run.findings}
        assert fault in found and {each[:2] for each in found} == {fault[:2]}, case
        assert not any(one.elsewhere for one in run.findings if one.kind == "race"), case


def test_a_fault_in_a_librarys_kernel_has_advice_for_its_caller(check):
    (found,) = check("device", ["wrong_count"])[0].findings
    assert found.index == found.shape == (SIZES["device"],) and "DeviceReduce" in found.kernel
    assert re.search(r"in the library's kernel .* at \w+\.cuh:\d+", found.message)
    assert "the number of items" in found.cause


def test_a_kernels_name_has_no_version_in_it(check):
    names = [launch.kernel for launch in check("thrust", ["intersection"])[0].launches]
    assert any(name.startswith("thrust::cuda_cub::") for name in names)
