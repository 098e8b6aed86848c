"""What CuPy does with its arrays: a line for each case. `cases.out` is its output on a GPU.

With two arguments, K and N, it runs only every Nth case from the Kth, since CuPy compiles slowly.
"""

# ruff: noqa: E501

import copy
import json
import pickle
import re
import sys
import warnings

import cupy as cp
import cupyx
import numpy as np

warnings.simplefilter("ignore")
HOST = {
    "x": np.array([3, -1, 4, 1.5, -5, 9], np.float32),
    "y": np.array([2, 7, 1, 8, 2, 8], np.float32),
    "d": np.array([0.5, 2, 4]),
    "m": np.arange(12, dtype=np.float32).reshape(3, 4),
    "f": np.asfortranarray(np.arange(12, dtype=np.float32).reshape(3, 4)),
    "q": np.array([[4, 1], [1, 3]], np.float32),
    "i": np.array([2, 0, 1, 2, 5, 0], np.int32),
    "k": np.array([1, 7, -8]),
    "u": np.array([0, 3, 200], np.uint8),
    "b": np.array([True, False, True, True, False, False]),
    "z": np.array([1 + 2j, -3j], np.complex64),
    "w": np.array([-1, 300.7, -2.5, 3e9, -3e9, np.inf, np.nan], np.float32),
}

# Each of these is also tried with each of its arrays as numpy's.
FUNCTIONS = """
cp.sum(m, 1)
cp.prod(x)
cp.max(x)
cp.min(m, axis=0, keepdims=True)
cp.amax(x)
cp.amin(x)
cp.mean(x)
cp.std(x)
cp.var(x, ddof=1)
cp.ptp(x)
cp.median(x)
cp.average(x, weights=y)
cp.all(b)
cp.any(b)
cp.argmax(x)
cp.argmin(m, 1)
cp.count_nonzero(i)
cp.nansum(x)
cp.nanmax(x)
cp.nanmin(x)
cp.nanmean(x)
cp.nanstd(x)
cp.nanvar(x)
cp.nanargmax(x)
cp.nanargmin(x)
cp.cumsum(i)
cp.cumprod(x)
cp.diff(x)
cp.sort(x)
cp.argsort(i)
cp.lexsort(m)
cp.searchsorted(d, d)
cp.digitize(d, d)
cp.interp(d, d, d)
cp.isin(i, i)
cp.percentile(x, 30)
cp.quantile(x, 0.5)
cp.nonzero(i)
cp.flatnonzero(i)
cp.argwhere(b)
cp.unique(i)
cp.bincount(i)
cp.histogram(x, 3)
cp.where(b, x, y)
cp.where(b)
cp.clip(x, 0, 3)
cp.round(x)
cp.around(x, 1)
cp.fix(x)
cp.sinc(d)
cp.angle(z)
cp.real(z)
cp.imag(z)
cp.nan_to_num(w)
cp.isposinf(w)
cp.isneginf(w)
cp.isclose(x, y)
cp.allclose(x, y)
cp.array_equal(x, y)
cp.dot(x, y)
cp.vdot(x, y)
cp.inner(x, y)
cp.outer(d, d)
cp.matmul(q, q)
cp.tensordot(q, q, 1)
cp.kron(q, q)
cp.cross(d, d)
cp.einsum('ij,jk', q, q)
cp.trace(q)
cp.convolve(x, y)
cp.correlate(x, y)
cp.linalg.norm(x)
cp.linalg.inv(q)
cp.linalg.det(q)
cp.linalg.solve(q, q)
cp.linalg.cholesky(q)
cp.linalg.matrix_power(q, 2)
cp.reshape(m, (2, 6))
cp.ravel(f)
cp.transpose(m)
cp.swapaxes(m, 0, 1)
cp.moveaxis(m, 0, 1)
cp.squeeze(m[:1])
cp.expand_dims(x, 0)
cp.broadcast_to(d, (2, 3))
cp.broadcast_arrays(x, y)
cp.atleast_1d(x)
cp.atleast_2d(x)
cp.atleast_3d(x)
cp.meshgrid(d, d)
cp.concatenate([x, y])
cp.concat([x, y])
cp.stack([x, y], 1)
cp.vstack([x, y])
cp.hstack([x, y])
cp.dstack([x, y])
cp.column_stack([x, y])
cp.append(x, y)
cp.split(x, 2)
cp.array_split(x, 4)
cp.hsplit(m, 2)
cp.vsplit(m, 3)
cp.tile(d, 2)
cp.repeat(x, 2)
cp.roll(x, 2)
cp.flip(x)
cp.fliplr(m)
cp.flipud(m)
cp.rot90(m)
cp.pad(x, 1)
cp.diag(d)
cp.diagonal(m)
cp.tril(m)
cp.triu(m, 1)
cp.take(x, k)
cp.take_along_axis(x, i, 0)
cp.unravel_index(i, (2, 3))
cp.copy(f)
cp.ascontiguousarray(f)
cp.asfortranarray(m)
cp.zeros_like(f)
cp.ones_like(i)
cp.full_like(x, 2)
cp.asnumpy(x)
cp.copyto(x, y); r = x
cp.put(x, k, d); r = x
cp.fill_diagonal(m, 7); r = m
cp.add(x, y)
cp.sqrt(y)
x + y
x < y
q @ q
x += y; r = x
x[i]
x[b]
x[:] = y; r = x
x[i[:3]] = y[:3]; r = x
x[b] = y[:3]; r = x
"""

CASES = """
np.asarray(x)
np.array([x, y])
np.asarray(x.sum())
hx[:] = x
hx[0] = x[1]; r = hx
np.float32(x[0])
np.sum(x)
np.sqrt(y)
np.concatenate([x, y])
np.allclose(x, x)
np.testing.assert_allclose(x, hx)
cp.testing.assert_allclose(x, hx)
cp.testing.assert_array_equal(x, y)
np.shape(m), np.ndim(m), np.size(m)
np.zeros_like(x)
cp.add(x, [1] * 6)
cp.sqrt([1.0])
cp.sum([1, 2])
cp.sqrt(4.0)
cp.add(1, 2)
x + [1] * 6
x + np.array(2)
x < np.array(2)
x == None
x * np.float64(2)
np.float32(2) * x
x * 2.5
2 - x
i * 2.5
i / i[:1]
i // 0
i % 0
k // 2
k % 3
k ** 2
k ** -1
x ** 0.5
x % 2
x // 2
divmod(k, 2)
u + 100
u + 300
u - 1
u < -1
u / 2
u * x[:3]
i + d[:1]
-u
~b
-b
b + b
b - b
b & (x > 0)
i << 2
k >> 1
i ^ 1
abs(z)
z.conj()
z.real = 5; r = z
x.imag
x.conj() is x
cp.floor(i)
cp.sqrt(u)
cp.sqrt(i)
cp.exp(x)
cp.log(x)
cp.maximum(w, 0)
cp.sign(x)
cp.rint(x)
cp.modf(x)
cp.isnan(w)
cp.add(x, y, out=y); r = y
cp.add(x, y, y) is y
cp.add(x, y, where=b)
cp.add(i, i, dtype=cp.float32)
cp.add(x, 1, out=i)
cp.add(x, 1, out=m)
i += 0.5
i /= 2
x += d[:1]; r = x
x[1:] += x[:-1]; r = x
x + m
cp.add.at(x, i, 1); r = x
cupyx.scatter_add(x, i, y); r = x
cp.maximum.at(x, i, y); r = x
cp.add.reduce(m)
cp.maximum.reduce(x)
cp.multiply.outer(d, d)
f + f
f * 2
f.astype(cp.float64)
f.copy()
f.sum(0)
cp.where(f > 3, f, f)
cp.concatenate([f, f])
cp.array(f)
cp.array(m.T[::2])
cp.asarray(hm[:, ::2])
cp.asarray(hm.T)
cp.asarray(x) is x
cp.asarray(x, cp.float64)
cp.asarray(hx, copy=False)
cp.array(x) is x
cp.array([1, 2])
cp.array([1.5, 2])
cp.array(3)
cp.array([])
cp.array(['a'])
cp.array([None])
cp.array([x, y])
cp.array([x[0], x[1]])
cp.array([x[0], 1.0])
cp.array([hx, hx])
cp.array(x, ndmin=2)
cp.array(hx.astype('>f4'))
cp.ascontiguousarray(x) is x
cp.ascontiguousarray(x[0])
w.astype(cp.int32)
w.astype(cp.uint32)
w.astype(cp.int64)
w.astype(cp.uint8)
w.astype(cp.int8)
w.astype(cp.int16)
w.astype(cp.uint16)
w.astype(bool)
w.astype(cp.float16)
k.astype(cp.uint8)
z.astype(cp.float32)
x.astype(cp.float32, copy=False) is x
x.view(cp.int32)
m.T.view(cp.int64)
cp.zeros(3)
cp.zeros((2, 2), cp.int32, 'F')
cp.zeros(-1)
cp.zeros(2.0)
cp.zeros(np.int64(2))
cp.zeros(i[0])
cp.zeros(0)
cp.zeros(())
cp.zeros(2, 'U3')
cp.ones([1, 2], bool)
cp.empty((2, 3)).strides
cp.empty_like(f).strides
cp.empty_like(m[:, ::2]).strides
cp.full(2, 7)
cp.full(2, 7.5, cp.int32)
cp.full(2, x[0])
cp.full((2, 3), d)
cp.full(2, [1, 2])
cp.arange(4)
cp.arange(1, 2, 0.25)
cp.arange(3, dtype=cp.float32)
cp.arange(i[0])
cp.linspace(0, 1, 5)
cp.linspace(0, 1, 3, dtype=cp.float32, retstep=True)
cp.logspace(0, 2, 3)
cp.eye(2)
cp.identity(2, cp.float32)
cp.tri(2)
cp.indices((1, 2))
cp.mgrid[0:2, 0:2]
cp.ogrid[0:2, 0:2]
cp.triu_indices(2)
cp.hanning(4)
cp.frombuffer(hx.tobytes(), cp.float32)
x[0]
x[-1]
x[6]
x[1.0]
x[None, 1:3]
x[::-2]
x[:i[0]]
x[i[0]]
x[k[1]]
x[np.array(7)]
x[k]
x[[1, 7, -8]]
x[[]]
x[[True] * 6]
x[b[:3]]
x[d]
x[True]
m[1]
m[1, 2]
m[1, 2, 3]
m[:, 1]
m[..., k]
m[k, k]
m[k, 1:3]
m[1, k]
m[m > 8]
m[b[:3]]
m[:, [True, False, True, False]]
m[None, k, ..., 0]
r = x[0]; x[0] = 8
r = x[k]; x[1] = 8
x[0].base is x, x[1:][1:].base is x, x.base, x[1:].flags.owndata
x[k] = 0; r = x
x[[1, 8]] = [10, 20]; r = x
x[x < 0] = 0; r = x
x[:2] = [1, 2]
x[:2] = np.array(2); r = x
x[:1] = np.array([2])
x[0] = 2.5; r = x
i[0] = 2.9; r = i
i[:] = x; r = i
u[0] = 300
u[0] = -1
x[1:] = x[:-1]; r = x
x[:] = y[None]; r = x
x[:] = y[:2]
m[:, 0] = x[0]; r = m
m[k, k] += 100; r = m
x.fill(2); r = x
x.fill(hx)
x.sum()
i.sum(), u.sum(), b.sum()
i.mean()
x.astype(cp.float16).sum()
x.sum(dtype=cp.float64)
m.sum(0, out=x[:4]); r = x
m.sum((0, 1))
m.sum(2)
x.sum(initial=1)
x[:0].sum()
x[:0].max()
w.max()
w.argmax()
x.argmax(dtype=cp.int32)
x.sort(); r = x
cp.sort(x, kind='quicksort')
cp.sort(w)
cp.unique(i, return_counts=True)
cp.repeat(d, [1, 0, 2])
cp.pad(x, 1, 'edge')
cp.pad(x, (0, 1), constant_values=5)
cp.take(m, k, axis=1)
x.take([0, 9])
x.clip(min=0)
x.round()
m.flatten('F')
m.reshape(-1, 6)
m.reshape(5)
m.T.reshape(-1)
m.transpose(1, 0)
m.shape = (6, 2); r = m
x.dot(y)
float(x[0]), int(x[3]), bool(x[0]), complex(z[0])
x[0].item(), x[:1].item()
x.item()
x.tolist()
x[:2].tobytes().hex()
bool(x)
range(i[0])
[1, 2, 3][i[0]]
round(x[0])
hash(x)
len(m), len(x[:0])
len(x[0])
list(d)
list(x[0])
4 in x
sum(d), max(d)
str(x), repr(i), f'{x[3]:.2f}', f'{x[0]}', '%d' % i[0]
x.nbytes, x.itemsize, m.strides, m.size, x.device.id
f.flags.f_contiguous, f.flags['C_CONTIGUOUS']
isinstance(x, np.ndarray), isinstance(x, cp.ndarray), cp.isscalar(x[0])
cp.get_array_module(x).__name__, cp.get_array_module(hx).__name__
cp.float32 is np.float32, cp.pi, cp.newaxis
cp.result_type(x, d).name, cp.shape(m), cp.may_share_memory(x, x[1:])
cp.no_such_name
x.copy_to_host
x[1:].data.ptr - x.data.ptr, x.data.ptr % 256, x.data.ptr == x.__cuda_array_interface__['data'][0]
sorted(x.__cuda_array_interface__), x.__cuda_array_interface__['stream']
cp.ndarray(2, cp.float32, x.data + 4)
cp.ndarray(2, cp.float32, cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(x.data.ptr, 24, x), 8))
x.data.memset(0, 8); r = x
x.data.copy_from_device(y.data, 8); r = x
x.data.copy_from_host(hy.ctypes.data, 8); r = x
x.data.copy_to_host(hy.ctypes.data, 8); r = hy
pickle.loads(pickle.dumps(f))
copy.deepcopy(x)
x[0].get()
f.get()
f.get(order='A')
m[:, ::2].get()
x.get(out=hy) is hy, hy
x.get(out=hd)
x.get(out=np.zeros(5, np.float32))
d.get(out=np.zeros(6)[::2])
cp.asnumpy([1, 2])
x.set(hy); r = x
x.set(y)
x.set(hy.astype(float))
x.set(hy[:2])
x[::2].set(hy[:3])
m.set(hf + 1); r = m
p = cupyx.zeros_pinned(6, np.float32); x.get(out=p); r = p.tolist()
cp.cuda.get_current_stream() == cp.cuda.Stream.null, cp.cuda.Stream.null.ptr, cp.cuda.Stream.ptds.ptr
s = cp.cuda.Stream(non_blocking=True); r = s.is_non_blocking, s.__enter__() is s, cp.cuda.get_current_stream() is s; s.__exit__()
e = cp.cuda.Event(); e.record(); e.synchronize(); r = e.done, cp.cuda.get_elapsed_time(e, e)
e = cp.cuda.Event(disable_timing=True); e.record(); e.synchronize(); cp.cuda.get_elapsed_time(e, e)
cp.cuda.Device().id, cp.cuda.Device(0).compute_capability, cp.cuda.runtime.getDeviceCount(), cp.is_available()
[cp.cuda.Device().attributes[n] for n in ('WarpSize', 'MaxThreadsPerBlock', 'MaxSharedMemoryPerBlockOptin', 'MaxThreadsPerMultiProcessor', 'MaxGridDimY', 'MaxBlocksPerMultiprocessor')]
cp.cuda.Device().attributes['MultiProcessorCount'] > 0, cp.cuda.runtime.getDeviceProperties(0)['maxThreadsDim']
kind(cp.random.rand(2, 3)), kind(cp.random.rand()), kind(cp.random.randn(2, dtype=cp.float32))
kind(cp.random.random(2)), kind(cp.random.uniform(0, 1, 2)), kind(cp.random.normal(0, 1, 2, cp.float32))
kind(cp.random.randint(0, 5, 2)), kind(cp.random.randint(5, size=2, dtype=cp.int32))
kind(cp.random.permutation(3)), kind(cp.random.choice(5, 2))
kind(cp.random.poisson(2, 2)), kind(cp.random.binomial(2, 0.5, 2)), kind(cp.random.exponential(1, 2))
g = cp.random.default_rng(1); r = kind(g.random(2, dtype=cp.float32)), kind(g.integers(0, 5, 2)), kind(g.standard_normal(2)), kind(g.uniform(0, 1, 2))
cp.random.seed(1); a = cp.random.rand(3); cp.random.seed(1); r = a.tolist() == cp.random.rand(3).tolist()
"""


def kind(array):
    return type(array) is cp.ndarray, array.dtype.name, array.shape


def described(value):
    if isinstance(value, cp.ndarray | np.ndarray):
        order = "C" * value.flags.c_contiguous + "F" * value.flags.f_contiguous
        home, items = "cupy" if isinstance(value, cp.ndarray) else "numpy", cp.asnumpy(value)
        return [f"{home} {value.dtype} {value.shape} {order}", *described(items.ravel().tolist())]
    if isinstance(value, list | tuple):
        return list(map(described, value))
    if isinstance(value, np.generic):
        return [f"numpy's {value.dtype}", described(value.item())]
    if isinstance(value, complex):
        return described([value.real, value.imag])
    return f"{value + 0:.4g}" if isinstance(value, float) else value


def outcome(case):
    names = {"cp": cp, "cupyx": cupyx, "np": np, "copy": copy, "pickle": pickle, "kind": kind}
    for name in set(re.findall(r"\b[a-z]\b", case.replace("h", " "))) & HOST.keys():
        names |= {name: cp.asarray(HOST[name]), f"h{name}": HOST[name].copy("K")}
    try:
        try:
            code = compile(f"r = {case}" if "r = " not in case else case, "case", "exec")
            if re.match(r"[^(]* [-+/]?= ", case):
                raise SyntaxError
        except SyntaxError:
            code = compile(case, "case", "exec")
        exec(code, names)
        return described(names.get("r"))
    except Exception as error:
        return f"raises {type(error).__name__}"


def mixed(case):
    arrays = re.finditer(r"(?<![\w.'])[a-z]\b(?!')", case.partition(";")[0])
    return [f"{case[: at.start()]}h{case[at.start() :]}" for at in arrays if at[0] in HOST]


FUNCTIONS, CASES = FUNCTIONS.strip().split("\n"), CASES.strip().split("\n")
ALL = list(dict.fromkeys([*CASES, *FUNCTIONS, *(one for case in FUNCTIONS for one in mixed(case))]))

if __name__ == "__main__":
    first, step = map(int, sys.argv[1:] or (0, 1))
    for each in ALL[first::step]:
        print(json.dumps([each, outcome(each)]), flush=True)
