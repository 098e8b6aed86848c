"""Records what numba-cuda-mlir makes of the checker's test kernels. From the repository's root:

    python -m tools.compare_numba_cuda_mlir compile FOLDER   # needs numba-cuda-mlir, and no GPU
    python -m tools.compare_numba_cuda_mlir run FOLDER       # needs a card of sm_90, and numpy

The second step writes tests/checker/exact/successor.jsonl, which test_successor.py holds the
checker to. It launches the compiled kernels through the driver, so the two need not be one machine.
"""

import argparse
import ctypes
import datetime
import functools
import gc
import importlib.metadata
import json
import pickle
import platform
import sys
import tempfile
import types
import warnings
from pathlib import Path

import numpy as np

from tests.checker.exact import programs, record, successor

_ROOM = 2**15  # bytes for each argument


def compiled(source, folder):
    """A kernel's code and arguments, or the compiler's refusal."""
    from numba_cuda_mlir import compiler
    from numba_cuda_mlir.numba_cuda.typing.typeof import typeof

    file = Path(folder, f"program_{programs.fingerprint(source)}.py")
    file.write_text(source)
    sys.modules["program"] = types.ModuleType("program")
    program = vars(sys.modules["program"])
    try:
        exec(compile(source, file, "exec"), program)
        given = program["arguments"]()
        result = compiler._compile(program["kernel"], tuple(map(typeof, given.values())))
        code = {"cubin": result.metadata["cubin"], "ptx": result.ptx}
    except Exception as error:
        return {"refused": record._summary(error)}
    threads = int(source.partition("kernel[1, ")[2].partition("]")[0])
    return code | {"entry": result.metadata["func_name"], "given": given, "threads": threads}


def whole_programs(done, scratch):
    for name, source in successor.whole_programs().items():
        if name not in done:
            key = {"name": name, "program": programs.fingerprint(source)}
            yield key | compiled(source, scratch)


def sweep(done, scratch):
    """A row is one kernel, less any lines that are refused alone."""
    for row in successor.sweep():
        row = [line for line in row if line not in done]
        while row and "refused" in (made := compiled(successor.of_lines(row), scratch)):
            # The first line has booleans, which are often all that it refuses.
            suspects = row[:1] if "flags" in row[0] and "flags" not in row[-1] else row
            alone = {line: compiled(successor.of_lines([line]), scratch) for line in suspects}
            yield from ({"lines": [line]} | alone[line] for line in alone)
            row = row[len(suspects) :]
        if row:
            yield {"lines": row} | made


def compile_all(folder, parts=(whole_programs, sweep)):
    """It takes about six minutes, so it goes on from where it was stopped."""
    from numba_cuda_mlir.numba_cuda.cudadrv import devices

    card = types.SimpleNamespace(compute_capability=(9, 0), id=0)
    devices.get_context = lambda *_: types.SimpleNamespace(device=card)  # all that it asks of one
    warnings.simplefilter("ignore")
    sys.path.append(str(programs.HERE))
    versions = {name: importlib.metadata.version(name) for name in ("numba-cuda-mlir", "numpy")}
    folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        (folder / "kernels.pickle").open("ab", 0) as file,
    ):
        earlier = list(kernels_in(folder))
        if not earlier:
            file.write(pickle.dumps(versions | {"python": platform.python_version()}))
        done = {key for each in earlier[1:] for key in each.get("lines") or [each["name"]]}
        for kernel in (each for part in parts for each in part(done, scratch)):
            file.write(pickle.dumps(kernel))
            gc.freeze()  # the compiler keeps all that it makes, and collecting would get slower


def kernels_in(folder):
    with (folder / "kernels.pickle").open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def parameters(value, address):
    """An array is passed as an MLIR memref. Its strides count items, but a record's count bytes."""
    if not isinstance(value, np.ndarray):
        return [np.array(value)]
    strides = [each // (1 if value.dtype.names else value.itemsize) for each in value.strides]
    return [np.array(each, np.uint64) for each in (address, address, 0, *value.shape, *strides)]


def call(name, *arguments):
    if status := getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments):
        raise RuntimeError(f"{name} gave {status}")


def card():
    context, name = ctypes.c_void_p(), ctypes.create_string_buffer(99)
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuDeviceGetName", name, len(name), 0)
    return {"card": name.value.decode()}


@functools.cache
def device_memory():
    card()
    call("cuMemAlloc_v2", ctypes.byref(place := ctypes.c_uint64()), ctypes.c_size_t(2**20))
    return place


def launched(kernel):
    """The arguments travel together, since each call waits its turn on a busy card."""
    given, module, function = kernel["given"], ctypes.c_void_p(), ctypes.c_void_p()
    memory, arrays, values = np.zeros((len(given), _ROOM), np.uint8), {}, []
    host, size = ctypes.c_void_p(memory.ctypes.data), ctypes.c_size_t(memory.nbytes)
    try:
        place = device_memory()
        for row, (name, x) in enumerate(given.items()):
            values += parameters(x, place.value + row * _ROOM)
            if isinstance(x, np.ndarray):
                arrays[name] = np.ndarray(x.shape, x.dtype, memory[row])
                arrays[name][...] = x
        pointers = (ctypes.c_void_p * len(values))(*(each.ctypes.data for each in values))
        call("cuModuleLoadData", ctypes.byref(module), kernel["cubin"])
        call("cuModuleGetFunction", ctypes.byref(function), module, kernel["entry"].encode())
        call("cuMemcpyHtoD_v2", place, host, size)
        call("cuLaunchKernel", function, 1, 1, 1, kernel["threads"], 1, 1, 0, None, pointers, None)
        call("cuMemcpyDtoH_v2", host, place, size)
        changed = {name: x for name, x in arrays.items() if x.tobytes() != given[name].tobytes()}
        return {"shown": successor.observed(changed)}
    except Exception as error:
        return {"failed": record._summary(error)}


def run_all(folder, recording):
    versions, *kernels = kernels_in(folder)
    where = {"format": programs.FORMAT} | record._in_worker(card) | versions

    def entry(kernel):
        kept = {
            key: kernel[key] for key in ("name", "program", "lines", "refused") if key in kernel
        }
        return kept if "refused" in kept else kept | record._in_worker(launched, kernel)

    with recording.open("w", buffering=1) as file:
        print(json.dumps(where | {"date": str(datetime.date.today())}), file=file)
        for result in map(entry, kernels):
            print(json.dumps(result), file=file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("step", choices=["compile", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recording", type=Path, default=successor.RECORDING)
    asked = parser.parse_args()
    compile_all(asked.folder) if asked.step == "compile" else run_all(asked.folder, asked.recording)
