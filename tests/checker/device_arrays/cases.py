"""What numba-cuda does with device arrays on the host's side: a line for each case.

`cases.out` is its output with numba-cuda 0.30.4. Nothing can follow the case that closes the context.
"""

# ruff: noqa: E501

import warnings

import numpy as np
from numba import cuda

warnings.simplefilter("ignore")
PAIR = np.dtype([("x", np.int32), ("y", np.float64), ("v", np.int32, 2)], align=True)

CASES = """
d[:, 1].copy_to_device(np.arange(4))
d[1].copy_to_device(np.arange(4)); r = d
d[1].copy_to_device(np.arange(8)[::2]); r = d
d[1].copy_to_device(d[:, 0])
d[1].copy_to_device(d[2]); r = d
d.copy_to_device(np.asfortranarray(h + 1)); r = d
d.copy_to_device(f)
f.copy_to_device(h + 1); r = f
d.copy_to_device(np.arange(16))
d.copy_to_device(h.astype(np.int32))
d.copy_to_device(np.zeros(0)); r = d
d.copy_to_device(h.reshape(1, 4, 4) + 1); r = d
d.copy_to_device(np.broadcast_to(np.arange(4), (4, 4)))
row.copy_to_device([0] * 8)
d[:, 0].copy_to_host(np.zeros(4, int))
d[0].copy_to_host(np.zeros(8, int)[::2])
d.copy_to_host(np.zeros((4, 4), int, order="F"))
f.copy_to_host(np.zeros((4, 4), int))
r = f.copy_to_host(np.zeros((4, 4), int, order="F"))
r = d.copy_to_host(np.zeros((4, 1, 4), int))
r = d[:, 0].copy_to_host()
r = d[:, 0].copy_to_host().strides
r = d[::2].copy_to_host()
r = f.copy_to_host().strides
r = np.zeros((4, 4), int); d[:, 1].copy_to_host(r[:, 1])
d.copy_to_host(np.zeros((4, 4), np.int32))
d.copy_to_host(np.zeros(16, int))
h.flags.writeable = False; d.copy_to_host(h)
row[::-1].copy_to_host()
r = row[::-1].shape
r = row[3:3].copy_to_host()
r = np.asarray(d)
np.array(d, copy=False)
cube.T
row.T
r = d.T
r = d.transpose((0, 1)) is d
r = cube.transpose((0, 1, 2)) is cube
r = d.transpose((1, 0))
d.transpose((0, 2))
r = f.T
list(d.split(2))
list(row[::2].split(2))
r = [part.shape for part in row.split(3)]
d[..., 0]
d[...]
d[None]
d[[0, 1]]
d[np.array([0, 1])]
d[h > 3]
row[1.0]
d[0, 0, 0]
row[8]
row[-9]
r = row[-1]
r = row[np.int32(2)]
r = row[True]
r = d[1, 1:3]
r = d[()].shape
r = list(row)
d[::2].reshape(2, 2, 2)
r = d[::2].reshape(2, 4)
r = d[::2].reshape((2, 4))
r = row[::2].reshape(2, 2)
r = d[:, :2].reshape(8)
r = d[:, 0].reshape(4, 1)
r = d.reshape(2, -1)
r = d.reshape([2, 8])
r = d.reshape(2, 8, order="F")
r = f.reshape(2, 8)
r = f.reshape(2, 8, order="F")
r = f.reshape(16, order="A")
d.reshape(3, 5)
d.reshape(-1, -1)
d.reshape(2, 8, order="K")
r = d.ravel()
d.ravel("F")
f.ravel()
r = f.ravel("F")
r = f.ravel("A")
d.ravel("K")
row[::2].ravel()
r = d[:1].squeeze().shape
d.squeeze(0)
r = d.view(np.int32).shape
f.view(np.int32)
row[::2].view(np.int32)
r = row[::2].view(np.uint64)
row[:3].view(np.complex128)
d[0] = 7; r = d
d[:, 1] = np.arange(4); r = d
d[:] = np.arange(4); r = d
row[:2] = [5, 6]; r = row
row[:4] = row[4:]; r = row
row[0] = 2.7; r = row
row[:2] = np.array([2.7, -1.5]); r = row
row[:] = np.arange(3)
row[:] = np.zeros((1, 8), int)
row[0] = np.arange(1)
row[:4] = np.arange(8)[::2]
d[0] = d[:, 1]; r = d[0, 2]
d[...] = 0
row[[0, 1]] = 0
row[8] = 0
records[0]["x"] = 5; r = records.copy_to_host()["x"]
records[1]["v"][1] = 5; r = records.copy_to_host()["v"]
one = records[1]; one["y"] = 2.5; r = one["y"]
one = records[1]; one.setitem("x", 3); r = one.getitem("x")
r = type(records[0]).__name__
records[0]["z"]
records[0][0]
records[0].x
records["x"]
records[1]["x"] = 4; r = records[1].copy_to_host()["x"]
records[1]["x"] = 4; records[0] = records[1]; r = records.copy_to_host()["x"]
set_x[1, 1](records[1]); r = records.copy_to_host()["x"]
one = np.zeros(1, PAIR)[0]; set_x[1, 1](one); r = one["x"]
one = cuda.to_device(np.zeros(1, PAIR)[0]); set_x[1, 1](one); r = one["x"]
d + 1
d.sum()
d.astype(float)
d.copy()
d.fill(0)
cuda.to_device(h[:, 0])
cuda.to_device(h[::-1])
r = cuda.to_device(h.T).strides
r = cuda.to_device([1, 2])
r = cuda.to_device(3).shape
cuda.device_array((2.0, 2))
cuda.device_array(2.0)
r = cuda.device_array([2, 3]).shape
r = cuda.device_array(np.int64(3)).shape
r = cuda.device_array_like(h[:, ::2]).strides
r = cuda.device_array_like(np.zeros((2, 3, 4)).transpose(1, 0, 2)).strides
cuda.pinned_array(4, stream=0)
cuda.pinned_array_like(h, stream=0)
r = cuda.mapped_array(4, stream=0, portable=True, wc=False).shape
r = cuda.mapped_array_like(h, stream=0).shape
r = cuda.managed_array(4, stream=0, attach_global=True).shape
cuda.managed_array(4, portable=True)
cuda.mapped_array(4, attach_global=True)
m = cuda.managed_array(8, int); put[1, 8](m); cuda.synchronize(); r = m.tolist()
m = cuda.managed_array(8, int); put[1, 4](m[:4])
m = cuda.managed_array(8, int); put[1, 8](m[:])
m = cuda.managed_array((2, 4), int); put[1, 4](m[0])
m = cuda.managed_array((2, 4), int); put[1, 8](m.reshape(8))
m = cuda.managed_array(8, int); m[:] = 0; put[1, 8](m.copy())
m = cuda.mapped_array(8, int); put[1, 4](m[:4])
m = cuda.mapped_array(8, int); m[:] = 0; m[:4].copy_to_host()
m = cuda.mapped_array(8, int); m[:] = 0; row[:4].copy_to_device(m[:4]); r = row
m = cuda.mapped_array(8, int); m[:] = 0; row[:4].copy_to_host(m[:4]); r = m.tolist()
m = cuda.mapped_array(8, int); m[:] = 0; row.copy_to_device(m); r = row
m = cuda.mapped_array(8, int); m[:] = 0; row.copy_to_host(m); r = m.tolist()
m = cuda.mapped_array(8, int); m[:] = 0; r = cuda.to_device(m[:4]).shape
m = cuda.mapped_array(8, int); m[:] = 0; put[1, 4](np.asarray(m)[:4]); r = m.tolist()
m = cuda.managed_array(8, int); m[:] = 0; put[1, 4](cuda.as_cuda_array(m)[:4]); cuda.synchronize(); r = m.tolist()
m = cuda.pinned_array(8, int); m[:] = 0; put[1, 4](m[:4]); r = m.tolist()
put[1, 4](h[0]); r = h
put[1, 4](h[:, 0]); r = h
put[1, 4](d[:, 0]); r = d
put[1, 4](cuda.In(d[0])); r = d
put[1, 4](cuda.Out(d[0])); r = d
put[1, 4](cuda.Out(h[0])); r = h
put[1, 4](cuda.InOut(h[0])); r = h
a, b = cuda.event(timing=False), cuda.event(timing=False); a.record(); b.record(); b.synchronize(); a.elapsed_time(b)
a, b = cuda.event(), cuda.event(timing=False); a.record(); b.record(); b.synchronize(); a.elapsed_time(b)
a, b = cuda.event(), cuda.event(); a.record(); a.synchronize(); a.elapsed_time(b)
a, b = cuda.event(), cuda.event(); a.record(); b.record(); b.synchronize(); r = a.elapsed_time(b) >= 0
r = cuda.event().query()
cuda.jit(shared_memory_carveout=50)(put.py_func)[1, 8](row); r = row
cuda.jit(shared_memory_carveout="MaxL1")(put.py_func)[1, 8](row); r = row
cuda.jit(shared_memory_carveout=101)
cuda.jit(shared_memory_carveout="most")
cuda.jit(shared_memory_carveout=0.5)
cuda.close(); d.copy_to_host()
"""


@cuda.jit
def put(a):
    a[cuda.grid(1)] = -1


@cuda.jit
def set_x(record):
    record["x"] = 9


def outcome(case):
    h = np.arange(16).reshape(4, 4)
    names = globals() | {"h": h, "r": None}
    names["d"], names["f"] = cuda.to_device(h), cuda.to_device(np.asfortranarray(h))
    names["row"], names["cube"] = cuda.to_device(np.arange(8)), cuda.to_device(h.reshape(2, 2, 4))
    names["records"] = cuda.to_device(np.zeros(2, PAIR))
    try:
        exec(case, names)
        r = names["r"]
        r = r.copy_to_host() if hasattr(r, "copy_to_host") else r
        return repr(r if r is None or isinstance(r, tuple) else np.asarray(r).tolist())
    except Exception as error:
        return f"raises {type(error).__name__} | {' '.join(str(error).split())[:120]}"


print("#", cuda.get_current_device().name)
for case in CASES.strip().splitlines():
    print(case, "=>", outcome(case), flush=True)
