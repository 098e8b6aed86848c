#!/bin/bash
# On a GPU with CuPy and numba-cuda: writes each program's output to the folder $1, or beside it.
out=$(realpath "${1:-$(dirname "$0")}")
cd "$(dirname "$0")" || exit
export CUPY_ACCELERATORS=  # each of CUB's reductions would take seconds to compile
python -c '
import cupy, datetime, importlib.metadata as m
card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
versions = ", ".join(f"{name} {m.version(name)}" for name in ("numpy", "numba-cuda"))
print(f"{card}, CuPy {cupy.__version__}, NVRTC {cupy.cuda.nvrtc.getVersion()}, {versions}, {datetime.date.today()}")
' > "$out/machine.out" &
for name in raw_kernels seen refusals; do python -u $name.py > "$out/$name.out" & done
python -u run_programs.py > "$out/programs.out" &
: > "$out/cases.out"
for part in {0..11}; do python cases.py "$part" 12 >> "$out/cases.out" & done
wait
sort -o "$out/cases.out" "$out/cases.out"
