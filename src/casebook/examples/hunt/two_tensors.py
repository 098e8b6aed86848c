"""A kernel writes one item past the end of a PyTorch tensor."""

from typing import Any

import torch
from numba import cuda


@cuda.jit(lineinfo=True)
def fill(out: Any) -> None:
    if cuda.threadIdx.x <= out.size:
        out[cuda.threadIdx.x] = 7


first = torch.zeros(128, device="cuda")
second = torch.zeros(1024, device="cuda")
print("bytes from one to the other:", second.data_ptr() - first.data_ptr())
fill[1, 256](cuda.as_cuda_array(first))
print("second[0] is", second[0].item())
