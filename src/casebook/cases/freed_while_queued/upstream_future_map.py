"""A release's own FutureMap, called in the scheduler's order: python THIS FOLDER REPEATS

The rest of SGLang needs many packages and a model, so its one file is loaded alone.
"""

import json
import runpy
import sys
from types import SimpleNamespace

import torch

REQUESTS = 4
SLEEP = 100_000_000  # the GPU's clock cycles: about 50 ms
FIELDS = ("topk_p", "topk_index", "verified_id", "new_seq_lens", "hidden_states")

# All that the file takes from the rest of SGLang.
sys.modules["sglang.srt.speculative.spec_utils"] = SimpleNamespace(  # type: ignore[assignment]
    spec_need_hidden_states=lambda: True
)
sys.modules["sglang.srt.utils"] = SimpleNamespace(  # type: ignore[assignment]
    get_compiler_backend=lambda: "eager", is_npu=lambda: False
)
FutureMap = runpy.run_path(f"{sys.argv[1]}/sglang/srt/managers/overlap_utils.py")["FutureMap"]
futures = FutureMap(REQUESTS, 0, 0, "cuda", SimpleNamespace(is_none=lambda: False))
default, forward = torch.cuda.current_stream(), torch.cuda.Stream()


def is_right(step: int) -> bool:
    tokens = [100 * step + request for request in range(REQUESTS)]
    results = SimpleNamespace(**dict.fromkeys(FIELDS, torch.tensor(tokens, device="cuda")))
    draft = SimpleNamespace(future_indices=futures.alloc_future_indices(REQUESTS))
    batch = SimpleNamespace(spec_info=draft)
    with torch.cuda.stream(forward):
        forward.wait_stream(default)
        futures.store_to_map_for_new_batch(draft.future_indices, results)
        torch.cuda._sleep(SLEEP)
        futures.resolve_future(batch)
    got = draft.verified_id
    batch.spec_info = draft = SimpleNamespace()
    futures.alloc_future_indices(REQUESTS)  # for the next batch
    torch.cuda.synchronize()
    return bool(got.tolist() == tokens)


is_right(0)  # a kernel's first launch is slow, and would hide the race
repeats = int(sys.argv[2])
wrong = sum(not is_right(1 + step) for step in range(repeats))
print("RESULT", json.dumps({"wrong": wrong, "tried": repeats}))
