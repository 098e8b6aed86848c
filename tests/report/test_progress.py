from casebook.checker import cpu
from casebook.report import terminal


def test_a_quick_check_says_nothing(capsys):
    terminal.Progress()("k", 1, 2)
    assert not capsys.readouterr().err


def test_a_long_check_says_a_line_now_and_then(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(terminal.time, "monotonic", iter(range(100)).__next__)
        progress = terminal.Progress()
        for _ in range(30):  # nvcc's seconds
            terminal.time.monotonic()
        for done in range(1, 9):
            progress("k", done, 2000)
    assert capsys.readouterr().err.splitlines() == [
        "checking k: 3/2,000 blocks, after 2 s",
        "checking k: 8/2,000 blocks, after 7 s",
    ]


def test_many_short_launches_are_counted(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(terminal.time, "monotonic", iter(range(100)).__next__)
        progress = terminal.Progress()
        for _ in range(8):
            progress("k", 1, 1)
    last = capsys.readouterr().err.splitlines()[-1]
    assert last == "checking k: 1/1 blocks, after 7 s and 8 launches"
    first = "checking k: 3/2,000 blocks, after 2 s"
    assert terminal.without_progress(f"{first}\nchecking it\n{last}\n") == "checking it\n"


def test_it_speaks_before_any_block_has_finished(program, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_DELAY", 0)
    source = program("while a[0]:\n    pass", "[1, 1]")
    cpu.run("p.py", source=source, trace=False, steps=10_000, progress=terminal.Progress())
    assert capsys.readouterr().err.startswith("checking k: 0/1 blocks")
