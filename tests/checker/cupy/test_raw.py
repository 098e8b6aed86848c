"""RawKernel and RawModule: where a finding stands, and which arguments are a mismatch."""

from pathlib import Path

import pytest

from casebook import toolkit
from casebook.book import rivals
from casebook.checker import cpu
from casebook.checker.frontends.cupy.raw import compiler
from casebook.model import ignores

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("nvrtc")]

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))
OVERRUN = 'cp.RawKernel(code, "k")((1,), (5,), (cp.zeros(4, cp.int32),))'
ONE_LINE = 'extern "C" __global__ void k(int* x) { x[threadIdx.x] = 1; }'


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda file: file.stem)
def test_a_faulty_program_has_its_one_finding_and_its_twin_none(program):
    run = cpu.run(program)
    expected = [] if program.stem.endswith("_ok") else [rivals.marked_fault(program)]
    assert [(each.kind, each.line) for each in run.findings] == expected and not run.unchecked


WRITINGS = {
    "raw": '''
        code = r"""
        extern "C" __global__ void k(int* x) {
          if (threadIdx.x > 9) printf("é\\n");

          x[threadIdx.x] = 1;  // !out-of-bounds
        }"""
        ''',
    "continued and dedented": '''
        import textwrap
        code = textwrap.dedent("""\\
            extern "C" __global__ \\
            void k(int* x) {
              x[threadIdx.x] = 1;  // !out-of-bounds
            }
        """).strip()
        ''',
    "formatted": '''
        kind, steps = "int", "\\n".join(f"v += {n};" for n in range(3))
        code = f"""
        extern "C" __global__ void k({kind}* x) {{
          {kind} v = 0;
          {steps}
          x[threadIdx.x * {4 // 4}] = ({kind})v;  // !out-of-bounds
        }}"""
        ''',
    "substituted": '''
        import string
        code = string.Template("""
        extern "C" __global__ void k($kind* x) {
          $target = $value;  // !out-of-bounds
        }""").substitute(kind="int", target="x[threadIdx.x]", value=1)
        ''',
    "pieces": """
        code = (
            'extern "C" __global__ void k(int* x) {\\n'
            "  int i = threadIdx.x;\\n"
            "  x[i] = %d;\\n"  # !out-of-bounds
            "}\\n"
        ) % 3
        """,
    "pieces with no newlines": """
        code = (
            'extern "C" __global__ void k(int* x) {'  # !out-of-bounds
            "  x[threadIdx.x] = 1;"
            "}"
        )
        """,
    "a list of lines": """
        code = "\\n".join([
            'extern "C" __global__ void k(int* x) {',
            "  x[threadIdx.x] = 1;",  # !out-of-bounds
            "}",
        ])
        """,
    "joined": '''
        helpers = """
        __device__ void put(int* x, int i) {
          x[i] = 1;  // !out-of-bounds
        }"""
        code = "#define N 4\\n" + helpers + """
        extern "C" __global__ void k(int* x) {
          put(x, threadIdx.x);
        }"""
        ''',
    "beside its twin": '''
        code = """
        extern "C" __global__ void k(int* x) {
          if (threadIdx.x > 4) return;
          x[threadIdx.x] = 1;  // !out-of-bounds
        }"""
        mended = """
        extern "C" __global__ void k(int* x) {
          if (threadIdx.x > 3) return;
          x[threadIdx.x] = 1;
        }"""
        ''',
    "not compiling": '''
        code = """
        extern "C" __global__ void k(int* x) {
          int unused;
          x[0] = y;  // !does-not-compile
        }"""
        ''',
}


@pytest.mark.parametrize("name", WRITINGS)
def test_a_finding_stands_inside_the_string(marked, name):
    marked(WRITINGS[name], OVERRUN)


@pytest.mark.parametrize(
    ("file", "text", "code", "line"),
    [
        ("é k.cu", f"// One.\r\n\r\n{ONE_LINE}\r\n", "open('é k.cu').read()", 3),
        ("kernels.py", f"# One.\nK = '''\n{ONE_LINE}'''", "__import__('kernels').K", 3),
        ("k.cuh", f"\n{ONE_LINE}", """'#include "%s/k.cuh"' % os.getcwd()""", 2),
    ],
)
def test_or_in_the_file_that_it_came_from(tmp_path, monkeypatch, file, text, code, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_bytes(text.encode())
    run = cpu.run("p.py", source=f"import cupy as cp, os\ncode = {code}\n{OVERRUN}")
    (found,) = run.findings
    assert (Path(found.file).name, found.line) == (file, line)
    assert ONE_LINE in run.sources[found.file]


def test_code_that_is_written_nowhere_is_quoted(marked):
    hidden = f"code = bytes.fromhex({f'{chr(10)}{ONE_LINE}'.encode().hex()!r}).decode()"
    (found,) = marked(hidden, f"{OVERRUN}  # !out-of-bounds").findings
    assert f"line 2 of the kernel's source: {ONE_LINE}" in found.message


@pytest.mark.parametrize("end", ["\n'''  # {}", "  // {}\n'''"])
def test_a_comment_in_the_string_or_after_it_accepts_a_finding(end):
    comment = end.format("casebook: ignore[out-of-bounds]")
    source = f"import cupy as cp\ncode = '''\n{ONE_LINE}{comment}"
    run = ignores.honoured(cpu.run("p.py", source=f"{source}\n{OVERRUN}"))
    assert run.clean and len(run.ignored) == 1


def test_advice_is_in_each_kernels_own_language(marked):
    run = marked('''
        cp.RawKernel("""extern "C" __global__ void k(int* x) {
          __shared__ int s[64];
          s[threadIdx.x] = x[0];  // !race
          x[1 + threadIdx.x] = s[63 - threadIdx.x];
        }""", "k")((1,), (64,), (cp.zeros(65, cp.int32),))
        @cuda.jit
        def k(x):
            s = cuda.shared.array(64, np.int32)
            s[cuda.grid(1)] = 1  # !race
            x[cuda.grid(1)] = s[63 - cuda.grid(1)]
        k[1, 64](cp.zeros(64))
    ''')
    first, second = (each.cause for each in run.findings)
    assert "__syncthreads()" in first and "cuda.syncthreads()" in second


KERNELS = '''
module = cp.RawModule(code=r"""
#include <cuda_fp16.h>
struct Pair { double a; int b; };
struct Opaque;
enum Mode { ONE, TWO };
template <class T> __global__ void take(T given) {}
extern "C" __global__ void rows(const float (*__restrict__ given)[3]) {}
extern "C" __global__ void walk(const int* x, int step, int* out) {
  out[threadIdx.x] = x[(int)threadIdx.x * step];
}
extern "C" __global__ void both(const int* x, const int* y, int* out) {
  out[threadIdx.x] = x[threadIdx.x] + y[threadIdx.x];
}
extern "C" __global__ void pairs(const int* x, const int* y, int* out) {
  out[threadIdx.x] = x[2 * threadIdx.x] + y[2 * threadIdx.x];
}
""", name_expressions=[f"take<{each}>" for each in TYPES])
PAIR = [("a", "f8"), ("b", "i4")]
z, m, out = cp.zeros, cp.arange(24, dtype=cp.int32).reshape(6, 4), cp.empty(8, cp.int32)
'''
ARGUMENTS = [
    ("void*", "z(4)", ""),
    ("Opaque*", "z(4)", ""),
    ("const char*", "z(4)", ""),
    ("const float4*", "z(4, 'f4')", ""),
    ("const float4*", "z(8, 'f2')", ""),
    ("const float4*", "z(4)", "!"),
    ("uint4*", "z(4, 'f4')", ""),
    ("uint4*", "z(4, 'i8')", "!"),
    ("float2*", "z(4, 'c8')", ""),
    ("float2*", "z(4, 'c16')", "!"),
    ("half*", "z(4, 'f2')", ""),
    ("half*", "z(4, 'f4')", "!"),
    ("unsigned short*", "z(4, 'f2')", ""),
    ("volatile unsigned*", "z((2, 2, 4), 'u1')", ""),
    ("volatile unsigned*", "z((4, 4), 'i8')", "!"),
    ("bool*", "z(4, 'u1')", ""),
    ("bool*", "z(4, 'i4')", "!"),
    ("float*", "z(64, 'u1')", ""),
    ("float*", "z((8, 8), 'u1')", "!"),
    ("float*", "z(0)", ""),
    ("float*", "z((2, 3), 'f4', 'F')", ""),
    ("float*", "None", ""),
    ("float*", "0", ""),
    ("float*", "z(4).data", ""),
    ("float*", "8", "!"),
    ("float*", "np.zeros(1, 'f4')", "!"),
    ("float**", "z(4, 'u8')", ""),
    ("float**", "z((4, 4), 'f4')", "!"),
    ("Pair*", "z(2, np.dtype(PAIR, align=True))", ""),
    ("Pair*", "z(2, PAIR)", "!"),
    ("Pair*", "z(4)", ""),
    ("Pair", "np.zeros(1, PAIR)", ""),
    ("Pair", "np.zeros(1, 'f4, i4')", "!"),
    ("float3", "np.zeros(1, 'f4, f4, f4')", ""),
    ("float3", "np.zeros(1, 'f8, f8, f8')", "!"),
    ("float2", "1j", "!"),
    ("Mode", "1", ""),
    ("half", "np.float16(1)", ""),
    ("size_t", "z(4)", ""),
    ("size_t", "m.sum()", "!"),
    ("float", "z(4, 'f4')[0]", "!"),
    ("float", "z(4, 'f4')", "!"),
    ("float", "", "!"),
    ("float", "np.float32(1), 1", "?"),
]
TYPES = f"TYPES = {sorted({declared for declared, *_ in ARGUMENTS})}"


def _marks(lines):
    return [f"{line}  # {mark}argument-mismatch" if mark else line for line, mark in lines]


def test_which_arguments_match(marked):
    call = "module.get_function({!r})((1,), (1,), [{}])"
    lines = [(call.format(f"take<{kind}>", given), mark) for kind, given, mark in ARGUMENTS]
    lines += [(call.format("rows", f"z(3, {t!r})"), mark) for t, mark in (("f4", ""), ("f8", "!"))]
    marked(TYPES, KERNELS, *_marks(lines))


def test_a_view_with_gaps_is_judged_by_what_the_kernel_touches(marked):
    views = [
        ("walk", 6, "m[:, 1], 4", ""),
        ("walk", 2, "m[:, 1], 4", ""),
        ("walk", 6, "m[::-1, 1], -4", ""),
        ("walk", 3, "m[:, :3], 1", ""),
        ("walk", 8, "m[1:3], 1", ""),
        ("walk", 8, "m.T, 1", ""),
        ("walk", 8, "cp.broadcast_to(m[0, 0], 8), 0", ""),
        ("pairs", 8, "m.ravel()[::2], m.ravel()[1::2]", ""),
        ("both", 4, "m[:, :1], m[0]", ""),
        ("both", 4, "m.T, m.copy().T", ""),
        ("both", 4, "cp.asfortranarray(m), m", ""),
        ("both", 4, "m[:1].T, m", ""),
        ("both", 4, "m.T.astype(m.dtype, order='F'), m", ""),
        ("both", 4, "m.T.copy(), m", ""),
        ("both", 4, "cp.asarray(np.asfortranarray(m.get())), m", ""),
        ("both", 4, "m.T, m.copy()", "?"),
        ("both", 4, "m.T.astype(float).astype(m.dtype), m", "?"),
        ("both", 4, "cp.asarray(m.get().T), m", "?"),
        ("both", 4, "m.reshape(2, 3, 4).swapaxes(0, 1), m.ravel()", "?"),
        ("walk", 6, "m[:, 1], 1", "!"),
        ("walk", 8, "m[:, :3], 1", "!"),
        ("walk", 8, "m[::2], 1", "!"),
        ("walk", 4, "m[1, ::-1], 1", "!"),
        ("walk", 8, "cp.broadcast_to(m[0], (2, 4)), 1", "!"),
        ("both", 6, "m[:, 0], m[:, 1]", "!"),
    ]
    call = "module.get_function({!r})((1,), ({},), ({}, out))"
    marked(TYPES, KERNELS, *_marks((call.format(*view), mark) for *view, mark in views))


def test_a_launch_that_was_skipped_is_not_clean_when_its_finding_is_accepted():
    launch = f"cp.RawKernel({ONE_LINE!r}, 'k')((1,), (1,), ())"
    source = f"import cupy as cp\n{launch}  # casebook: ignore[argument-mismatch]"
    run = ignores.honoured(cpu.run("p.py", source=source))
    assert not run.findings and run.unchecked


@pytest.mark.parametrize(
    ("code", "argument", "said"),
    [
        (f"#include <absent/library.h>\n{ONE_LINE}", "x", "absent/library.h"),
        (f"namespace inner {{ {ONE_LINE} }}", "x", "types of k's parameters"),
        (ONE_LINE, "h.ctypes.data", "another library"),
    ],
)
def test_what_cannot_be_seen_is_not_checked_and_not_blamed(code, argument, said):
    source = "import cupy as cp, numpy as np; x, h = cp.zeros(1, 'i4'), np.zeros(1)\n"
    run = cpu.run("p.py", source=f"{source}cp.RawKernel({code!r}, 'k')((1,), (1,), ({argument},))")
    assert not run.findings and said in run.unchecked


def test_with_no_nvrtc_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(compiler, "_in_wheels", lambda _: [])
    monkeypatch.setattr(toolkit, "find", lambda: None)
    run = cpu.run("p.py", source=f"import cupy as cp; code = {ONE_LINE!r}; {OVERRUN}")
    assert "[cpp]" in run.unchecked and not run.findings


def test_nvcc_has_the_standard_headers(marked, nvcc):
    marked('''
        k = cp.RawKernel("""#include <stdint.h>
        extern "C" __global__ void k(int32_t* x) {
          x[threadIdx.x] = 1;  // !out-of-bounds
        }""", "k", backend="nvcc")
        k((1,), (5,), (cp.zeros(4, cp.int32),))
        k((1,), (4,), (cp.zeros(4),))  # !argument-mismatch
    ''')


def test_a_variable_that_the_optimiser_gives_a_value_is_found_from_the_cache_too(marked):
    for _ in range(2):
        marked('''
            code = """extern "C" __global__ void k(int* x) {
              int sum;
              sum += x[0];  // ?uninitialized
              x[1] = sum;
              printf("%f", x[1]);  // ?argument-mismatch
            }
            __device__ int forgets(int x) {
              x += 1;
            }  // ?uninitialized
            """
            cp.RawKernel(code, "k")((1,), (1,), (cp.ones(2, cp.int32),))
        ''')


def test_a_header_that_changes_is_read_again(marked, tmp_path):
    code = '#include "value.h"\n' + ONE_LINE.replace("= 1", "= VALUE")
    launch = f"cp.RawKernel({code!r}, 'k', ('-I{tmp_path}',))((1,), (1,), (x,))"
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}")
        marked("x = cp.zeros(1, cp.int32)", launch, f"assert x[0] == {value}")


def test_a_failed_assert_is_not_clean_even_if_it_is_caught():
    code = ONE_LINE.replace("x[threadIdx.x] = 1", "assert(*x)")
    source = f"import cupy as cp\ncode = {code!r}\ntry: {OVERRUN}\n"
    run = cpu.run("p.py", source=f"{source}except cp.cuda.runtime.CUDARuntimeError: pass")
    assert not run.clean and run.ending != "unsupported"
