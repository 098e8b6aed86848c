"""The fault in plain PyTorch: python upstream_gather.py REPEATS [--assert]"""

import json
import os
import sys

import torch

SLEEP = 100_000_000  # the GPU's clock cycles: about 50 ms
LEGAL, TOO_LARGE = 7, 1000

forward = torch.cuda.Stream()
table = torch.arange(100, 108, device="cuda")


def look_up(value: int, fix: str = "", sleep: int = SLEEP) -> tuple[list[int], bool]:
    default = torch.cuda.current_stream()
    indices = torch.arange(1, 5, device="cuda")
    address = indices.data_ptr()
    with torch.cuda.stream(forward):
        forward.wait_stream(default)
        torch.cuda._sleep(sleep)
        if fix == "record_stream":
            indices.record_stream(forward)
        tokens = table[indices]
    if fix == "wait_stream":
        default.wait_stream(forward)
    del indices
    other = torch.full((4,), value, device="cuda")
    torch.cuda.synchronize()
    return tokens.tolist(), other.data_ptr() == address


def report(**results: object) -> None:
    print("RESULT", json.dumps(results), flush=True)


if __name__ == "__main__":
    look_up(LEGAL, "wait_stream")  # a kernel's first launch is slow, and would hide the race
    trials = []
    for fix, sleep in (("", SLEEP), ("", 0), ("record_stream", SLEEP), ("wait_stream", SLEEP)):
        runs = [look_up(LEGAL, fix, sleep) for _ in range(int(sys.argv[1]))]
        answers = [tokens for tokens, _ in runs]
        reused = sum(same for _, same in runs)
        trials.append({"fix": fix, "busy": bool(sleep), "answers": answers, "reused": reused})
    report(torch=torch.__version__, trials=trials)
    if "--assert" in sys.argv:  # last, since nothing can run after an assert
        try:
            look_up(TOO_LARGE)
            report(raised="")
        except RuntimeError as error:
            report(raised=str(error).splitlines()[0])
            os._exit(0)  # freeing a tensor may now fail too, and abort
