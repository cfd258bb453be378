"""Plain data-parallel training, in which rank 3 hangs after three steps."""

import threading

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(4):
    with torch.profiler.record_function("load_batch"):
        if step == 3 and dist.get_rank() == 3:
            threading.Event().wait()
    model(torch.ones(4)).sum().backward()
    optimizer.step()
