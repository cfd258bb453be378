"""An ordinary DDP job, which knows nothing of libtelemetry. FAULT makes rank 2 misbehave."""

import os
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import record_function
from torch.utils.data import DataLoader, Dataset

EPOCHS, BATCHES, BATCH_SIZE = 2, 10, 4


def has_fault(name):
    return os.environ.get("FAULT") == name and dist.get_rank() == 2


class Points(Dataset):
    def __init__(self):
        self.is_slow, self.hangs = has_fault("slow loader"), has_fault("hung loader")
        self.transform = torch.nn.Tanh()

    def __len__(self):
        return BATCHES * BATCH_SIZE

    def __getitem__(self, index):
        if self.is_slow:
            time.sleep(0.05)
        if self.hangs and index == 5 * BATCH_SIZE:
            time.sleep(600)
        return self.transform(torch.full((8,), index / 40)), torch.ones(1)


def main(**group):
    dist.init_process_group("gloo", **group)
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 1))
    model = DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    loader = DataLoader(Points(), batch_size=BATCH_SIZE, num_workers=1)
    for _ in range(EPOCHS):
        for step, (points, targets) in enumerate(loader):  # LINE: hung loader
            loss = torch.nn.functional.mse_loss(model(points), targets)
            optimizer.zero_grad()
            loss.backward()  # LINE: backward
            optimizer.step()
            with record_function("metrics"):  # LINE: hang
                if step == 5 and has_fault("hang"):
                    time.sleep(600)
                if step == 5 and has_fault("exception"):
                    raise RuntimeError("the loss is private")  # LINE: exception
                dist.all_reduce(loss.detach())  # LINE: all_reduce
        dist.barrier()
    if dist.get_rank() == 0:
        print(loss.item().hex())
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
