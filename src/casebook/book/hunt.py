"""The programs of "How to find a GPU bug", and the commands that were recorded on them."""

from pathlib import Path

from casebook.book import patches
from casebook.hardware.recordings import NoRecording
from casebook.hardware.sanitizer import TOOLS
from casebook.hardware.transcripts import Exercise, Transcripts

FOLDER = Path(__file__).parent.parent / "examples" / "hunt"
SEVEN_FAULTS = (
    *("overrun", "far_overrun", "shared_race", "global_race"),
    *("unwritten_global", "unwritten_shared", "wrong_mask"),
)


def source(name: str) -> str:
    """A file of the folder, or one that a patch there makes."""
    if (file := FOLDER / name).is_file():
        return file.read_text(encoding="utf-8")
    return patches.patched(source(base(name)), _patch(name))


def base(name: str) -> str:
    """The file from which a patch makes this one."""
    return f"{patches.base(_patch(name))}{Path(name).suffix}"


def line(name: str, number: int) -> str:
    return source(name).splitlines()[number - 1]


def printed(exercise: str) -> list[str]:
    """By each of its commands on the GPU. The list is empty without a current recording."""
    transcript = TRANSCRIPTS.get(exercise)
    return [] if isinstance(transcript, NoRecording) else [one.printed for one in transcript.steps]


def files() -> dict[str, str]:
    """Every file that a reader may download, by name."""
    found = {file.name: source(file.name) for file in FOLDER.glob("*.py")}
    return found | {name: text for one in EXERCISES.values() for name, text in one.files.items()}


def _patch(name: str) -> str:
    return (FOLDER / name).with_suffix(".patch").read_text(encoding="utf-8")


def _exercise(files: str, *commands: str) -> Exercise:
    return Exercise({name: source(name) for name in files.split()}, commands)


def _built(stem: str, *commands: str, flag: str = "-lineinfo", beside: str = "") -> Exercise:
    build = f"nvcc {flag} -arch=native {stem}.cu -o {stem}"
    data = "readings.txt" * stem.startswith("score")
    return _exercise(f"{stem}.cu {data} {beside}", build, *commands)


def _run(stem: str) -> Exercise:
    return _built(stem, f"./{stem} readings.txt")


_DUMP = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 CUDA_COREDUMP_FILE=score.core ./score readings.txt"
_DEBUG = "cuda-gdb -batch -ex 'target cudacore score.core'"
_BLOCKING, _MEMCHECK = "CUDA_LAUNCH_BLOCKING=1", "compute-sanitizer --show-backtrace no"
_ON_TENSORS = f"{_MEMCHECK} --report-api-errors no --padding 512 python3 two_tensors.py"

EXERCISES = {
    "symptom": _built("score", "./score readings.txt", f"{_BLOCKING} ./score readings.txt"),
    "checked": _built(
        "score_checked", "./score_checked readings.txt", f"{_BLOCKING} ./score_checked readings.txt"
    ),
    "waiting": _run("score_waiting"),
    "core dump": _built("score", _DUMP, f"{_DEBUG} -ex backtrace"),
    "debug core dump": _built("score", _DUMP, f"{_DEBUG} -ex 'print level'", flag="-g -G"),
    "assert": _run("score_asserting"),
    "torch assert": _exercise("embed.py", "python3 embed.py"),
    "torch assert, blocking": _exercise("embed.py", f"{_BLOCKING} python3 embed.py"),
    "report": _built("score", "compute-sanitizer --print-limit 1 ./score readings.txt"),
    "padding": _built(
        "seven_faults", f"{_MEMCHECK} --padding 512 --error-exitcode 1 ./seven_faults far_overrun"
    ),
    **{
        tool: _built(
            "seven_faults",
            *(f"{_MEMCHECK} --tool {tool} ./seven_faults {fault}" for fault in SEVEN_FAULTS),
        )
        for tool in TOOLS
    },
    "no tool": _built("seven_faults", *(f"./seven_faults {fault}" for fault in SEVEN_FAULTS)),
    "cached": _exercise("two_tensors.py", _ON_TENSORS),
    "uncached": _exercise("two_tensors.py", f"PYTORCH_NO_CUDA_MEMORY_CACHING=1 {_ON_TENSORS}"),
    "watched": _run("score_watched"),
    "printing": _run("score_printing"),
    "totals": _exercise("totals.py", "python3 totals.py 4096"),
    "totals, atomic": _exercise("totals_atomic.py", "python3 totals_atomic.py 4096"),
    "totals, racecheck": _exercise(
        "totals.py", "compute-sanitizer --tool racecheck python3 totals.py"
    ),
    "shrink": _built(
        "score", "python3 shrink.py readings.txt ./score", "cat small.txt", beside="shrink.py"
    ),
    "test": _built("score", "sh test_score.sh ./score", beside="test_score.sh"),
    "fixed": _built(
        "score_fixed",
        "sh test_score.sh ./score_fixed",
        "compute-sanitizer ./score_fixed readings.txt",
        beside="test_score.sh",
    ),
}
TRANSCRIPTS = Transcripts(FOLDER / "transcripts.json", EXERCISES)
