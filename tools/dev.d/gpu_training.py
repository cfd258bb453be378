"""A small training loop for gpu_check.py: gpu_training.py time|count|profile|backward|item."""

import importlib
import os
import statistics
import sys
import time
from typing import Any

torch: Any = importlib.import_module("torch")
STEPS = 20

if not torch.cuda.is_available():
    print("this PyTorch cannot use the GPU")
    sys.exit(77)

model = torch.nn.Sequential(*(layer for _ in range(4) for layer in (
    torch.nn.Linear(2048, 2048), torch.nn.LayerNorm(2048), torch.nn.GELU()))).to("cuda")
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(4096, 2048, device="cuda")


def train(steps: int) -> list[float]:
    """The nanoseconds of each step. Reading the loss waits for the GPU, as most loops do."""
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        times.append((time.perf_counter() - start) * 1e9)
    return times


def pause() -> None:
    print(os.getpid(), flush=True)
    sys.stdin.readline()


def profiled_kernels() -> int:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        train(STEPS)
    return sum(event.device_type == torch.autograd.DeviceType.CUDA
               and not event.name.startswith(("Memcpy", "Memset", "Optimizer."))
               for event in profiler.events())


train(STEPS)
if sys.argv[1] == "time":
    print(statistics.median(train(200)))
elif sys.argv[1] == "profile":
    print(profiled_kernels())
elif sys.argv[1] == "backward":
    for label, has_thread in ("same thread", False), ("own thread", True):
        with torch.profiler.record_function(label), \
                torch.autograd.set_multithreading_enabled(has_thread):
            train(STEPS)
elif sys.argv[1] == "count":
    pause()
    train(STEPS)
    pause()
    print(profiled_kernels(), flush=True)
    pause()
    train(STEPS)
    pause()
