"""A NaN that one launch leaves, and what later launches and the host do with it."""

import pytest

KERNELS = """
@cuda.jit
def make(x):
    i = cuda.grid(1)
    x[i] = (i % 2) / (i % 2)  # {mark}
@cuda.jit
def clean(x, out):
    i = cuda.grid(1)
    out[i] = 0 if math.isnan(x[i]) else x[i]
@cuda.jit
def clear(x):
    x[cuda.grid(1)] = 0
@cuda.jit
def double(x, out):
    i = cuda.grid(1)
    out[i] = 2 * x[i]
x, y = cuda.device_array(64), cuda.device_array(64, np.float32)
m = cuda.managed_array(64)
"""
HARMLESS = [
    "make[1, 64](x); clean[1, 64](x, x); x.copy_to_host()",
    "make[1, 64](x); clean[1, 64](x, y); y.copy_to_host()",
    "make[1, 64](x); clear[1, 64](x); x.copy_to_host()",
    "make[1, 64](x); double[1, 64](x, y); clean[1, 64](y, y); y.copy_to_host()",
    "make[1, 64](x); x[1]; clean[1, 64](x, x)",
    "make[1, 64](x); x.copy_to_device(np.zeros(64)); x.copy_to_host()",
    "make[1, 64](x); clean[1, 64](x, y); del x",
    "make[1, 64](m); clean[1, 64](m, m); cuda.synchronize(); m.sum()",
    "for _ in range(3): make[1, 64](x); clean[1, 64](x, y); y.copy_to_host()",
]
HARMFUL = [
    "make[1, 64](x)",
    "make[1, 64](x); del x",
    "make[1, 64](x); x[0]; clean[1, 64](x, x)",
    "make[1, 64](x); clean[1, 32](x, x)",
    "make[1, 64](x); clean[1, 64](x, y); x.copy_to_host()",
    "make[1, 64](x); double[1, 64](x, y); clear[1, 64](x); y.copy_to_host()",
    "make[1, 64](x); double[1, 64](x, x)",
    "make[1, 64](x); z = cuda.device_array(64); z[:] = x; clear[1, 64](x)",
    "make[1, 64](x); clean[1, 64](x, x); make[1, 64](x)",
    "make[1, 64](m); cuda.synchronize(); m.sum(); clean[1, 64](m, m)",
    "h = np.zeros(64); make[1, 64](h); clean[1, 64](h, h)",
]


@pytest.mark.parametrize("host", HARMLESS + HARMFUL)
def test_a_nan_counts_unless_it_is_cleaned_up_before_the_host_gets_it(check, host):
    check("pass", after=KERNELS.format(mark="?nan" * (host in HARMFUL)) + host)
