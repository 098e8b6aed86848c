"""The cache of builds. These programs are host code, which nvcc builds quickly."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from casebook import toolkit
from casebook.toolkit import cache, flags, hashing, tools


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def main(tmp_path, monkeypatch, nvcc):
    folder = tmp_path / "zoë's files, v2"
    (folder / "include").mkdir(parents=True)
    monkeypatch.chdir(folder)
    (folder / "include/a b.h").write_text("#define N 3\n")
    (folder / "main.cpp").write_text('#include "a b.h"\nint main() { return N + MORE; }\n')
    return folder / "main.cpp"


def built(main, more=0):
    executable = toolkit.build([main], ["-I", "include", f"-DMORE={more}"])
    return executable, subprocess.run([executable]).returncode


def test_a_build_is_kept_until_a_header_or_a_flag_changes(main, monkeypatch):
    monkeypatch.setattr(hashing, "SETTLED_SECONDS", 0.1)  # so that its digest is remembered too
    header = main.parent / "include/a b.h"
    first = built(main)
    assert first[1] == 3 and built(main) == first
    assert built(main, more=10)[1] == 13
    was = header.stat()
    header.write_text("#define N 4\n")
    os.utime(header, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert built(main)[1] == 4
    header.write_text("#define N 3\n")
    assert built(main) == first
    main.with_name("a b.h").write_text("#define N 5\n")  # which hides the other
    assert built(main)[1] == 5


def test_builds_at_one_time_share_one_program_and_a_lost_one_is_made_again(main):
    with ThreadPoolExecutor(4) as pool:
        ((executable, status),) = set(pool.map(built, [main] * 4))
    assert status == 3
    executable.unlink()
    assert built(main)[1] == 3


@pytest.mark.parametrize("name", ["$(touch ran).cu", "`touch ran`.cu", 'a"b.cu'])
def test_a_path_that_a_shell_would_read_is_refused(main, name):
    main.with_name(name).touch()
    with pytest.raises(ValueError, match="cannot build a file whose path holds"):
        toolkit.build([name])
    assert not main.with_name("ran").exists()


def test_the_oldest_go_first_and_none_that_may_be_in_use():
    files = [toolkit.staged("k.cu", str(number) * 100) for number in range(4)]
    for file, days in zip(files, (2, 3, 1, 0), strict=True):
        os.utime(file.parent, (time.time() - days * 86400,) * 2)
    cache.trim(300)
    assert [file.exists() for file in files] == [True, False, True, True]
    cache.trim(0)
    assert [file.parent.parent.exists() for file in files] == [False, False, False, True]
    assert toolkit.staged("k.cu", "0" * 100).read_text() == "0" * 100


def test_builds_trim_the_cache_now_and_then(main, monkeypatch):
    trims = []
    monkeypatch.setattr(cache, "trim", lambda: trims.append(None))
    built(main), built(main, more=1)
    assert len(trims) == 1
    monkeypatch.setattr(cache, "_TRIM_SECONDS", 0)
    cache.trim_now_and_then()
    assert len(trims) == 2


def test_a_cache_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(OSError, match="set XDG_CACHE_HOME"):
        toolkit.staged("k.cu", "")


@pytest.mark.parametrize(
    ("words", "common", "target", "separable"),
    [
        ("-arch sm_90a -O3 -cudart static -o a.out", "-lineinfo -O3", "90a", None),
        ("-gencode arch=compute_70,code=sm_70 -gencode=arch=compute_86,code=sm_86", "", "86", None),
        ("-arch=sm_52 -rdc true", "", "75", True),
        ("-arch=native -rdc=false -Xcompiler -shared", "-Xcompiler -shared", None, False),
    ],
)
def test_the_users_flags(words, common, target, separable):
    got = flags.sorted_out(words.split())
    assert set(got.common) == {"-g", "--no-compress", "-lineinfo", *common.split()}
    assert (got.target, got.separable) == (target, separable)


def test_debug_code_has_its_own_lines_and_an_object_is_no_program():
    assert "-lineinfo" not in flags.sorted_out(["-G", "-lineinfo"]).common
    with pytest.raises(ValueError, match="with -c, nvcc makes no program"):
        flags.sorted_out(["-c"])


def test_what_is_missing_is_said(monkeypatch, tmp_path):
    monkeypatch.setattr(tools.sys, "platform", "linux")
    monkeypatch.delenv("CUDACXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tools, "from_wheels", lambda tool: None)
    assert "needs nvcc: install this package's [cpp] extra" in toolkit.missing()
    (tmp_path / "nvcc").touch(0o755)
    assert "install g++" in toolkit.missing()
    monkeypatch.setenv("CUDACXX", "/no/such/nvcc")
    assert "CUDACXX names /no/such/nvcc" in toolkit.missing()
    monkeypatch.setattr(tools.sys, "platform", "darwin")
    assert "needs Linux" in toolkit.missing() and toolkit.find() is None
