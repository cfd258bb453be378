"""Ordinary PyTorch programs. Each prints what must be the same without the adapter."""

import _thread
import asyncio
import copy
import functools
import gc
import os
import pickle
import subprocess
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import record_function
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

import train

PAUSE = 0.02


def small_model():
    return nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 1))


def batches(count):
    return DataLoader(torch.randn(count * 2, 4), batch_size=2)


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.1)


def on_ranks(count, function):
    """Nothing in the environment tells the ranks apart."""
    def start(rank):
        function(init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=count)

    torch.multiprocessing.start_processes(start, nprocs=count, start_method="fork")


def ddp():
    on_ranks(4, train.main)


def accumulation():
    def rank(**group):
        dist.init_process_group("gloo", **group)
        model = DistributedDataParallel(nn.Sequential(small_model(), nn.BatchNorm1d(1)))
        optimizer = sgd(model)
        for number, batch in enumerate(batches(14), 1):
            if number % 4:
                with model.no_sync():
                    model(batch).sum().backward()
            else:
                model(batch).sum().backward()
                optimizer.step()

    on_ranks(2, rank)


def as_lightning():
    def rank(**group):
        os.environ.update(LOCAL_RANK=str(group["rank"]), NODE_RANK="0")
        small_model()(torch.ones(4))
        dist.init_process_group("gloo", **group)
        dist.barrier()

    on_ranks(2, rank)


def own_ranks():
    def rank(**group):
        os.environ["TELEM_RANK"] = str(10 + group["rank"])
        dist.init_process_group("gloo", **group)
        dist.barrier()

    on_ranks(2, rank)


def handmade_group():
    class Alone(dist.ProcessGroup):
        def allreduce(self, tensors, options):
            return dist.group.WORLD.allreduce(tensors, options)

    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    dist.all_reduce(torch.ones(4), group=Alone(0, 1))


def methods_of_a_group():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    tensor = torch.ones(4)
    work = dist.group.WORLD.allreduce([tensor])
    work.wait()
    work.wait()
    dist.group.WORLD.barrier().wait()
    print(dist.broadcast(tensor, 0, async_op=True).get_future().wait())


def communication_hook():
    from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    model = DistributedDataParallel(small_model())
    model.register_comm_hook(None, allreduce_hook)
    for batch in batches(3):
        model(batch).sum().backward()


def collectives():
    def rank(**group):
        dist.init_process_group("gloo", **group)
        pair = dist.new_group([0, 1])
        tensor = torch.ones(2)
        for _ in range(3):
            dist.all_reduce(tensor, group=pair)
        dist.all_gather_object([None] * 3, tensor)
        dist.broadcast(tensor, 0, None, True).wait()
        if group["rank"] == 0:
            dist.send(tensor, 1)
            print(tensor)
        elif group["rank"] == 1:
            dist.irecv(tensor, 0).wait()
        dist.barrier()

    on_ranks(3, rank)


class SlowSGD(torch.optim.SGD):
    def step(self):
        time.sleep(PAUSE)
        super().step()


def two_optimizers():
    body, head = small_model(), nn.Linear(1, 1)
    first, second = sgd(body), SlowSGD(head.parameters(), lr=0.1)
    for batch in batches(5):
        head(body(batch)).sum().backward()
        first.step()
        second.step()


def optimizers_in_turn():
    models = small_model(), small_model()
    optimizers = [sgd(model) for model in models]
    for batch in batches(3):
        for model, optimizer in zip(models, optimizers):
            model(batch).sum().backward()
            optimizer.step()


def no_module():
    weight = torch.ones(4, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    for _ in range(4):
        weight.square().sum().backward()
        optimizer.step()


def closure():
    model = small_model()
    optimizer = sgd(model)
    for batch in batches(3):
        optimizer.step(lambda: model(batch).sum().backward())


def recomputation():
    class Recomputed(nn.Sequential):
        def forward(self, batch):
            return checkpoint(self[0], batch.requires_grad_(), use_reentrant=True)

    model = Recomputed(small_model())
    optimizer = sgd(model)
    for batch in batches(3):
        model(batch).sum().backward()
        optimizer.step()


class Twice(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4).requires_grad_(False)

    def features(self, batch):
        return self.layer(batch)

    def forward(self, batch):
        batch = self.features(batch)
        with record_function("between"):
            return self.features(batch)


def direct_forward():
    model = Twice()
    for _ in range(3):
        model.forward(torch.ones(4))


def direct_forward_of_a_layer():
    layer = nn.Linear(4, 4)
    for batch in batches(3):
        layer.forward(batch)


def forward_of_no_module():
    class Pipeline:
        def forward(self, batch):
            return model(batch)

    def forward(model, batch):
        return model(batch)

    model = Twice()
    Pipeline().forward(torch.ones(4))
    forward(model, torch.ones(4))
    list(DataLoader(torch.ones(2, 4), batch_size=None, num_workers=1, collate_fn=model.forward))


def inference():
    model = small_model().eval()
    with torch.inference_mode():
        print([model(batch).sum().item().hex() for batch in batches(7)])


def known_pauses():
    """Each step pauses once in data, twice in forward, and so on. What follows is in no step."""
    class Paused(nn.Linear):
        def forward(self, batch):
            time.sleep(2 * PAUSE)
            result = super().forward(batch)
            result.register_hook(lambda _: time.sleep(3 * PAUSE))
            return result

    def collate(items):
        time.sleep(PAUSE)
        return torch.stack(items)

    model = Paused(4, 1)
    optimizer = SlowSGD(model.parameters(), lr=0.1)
    for batch in DataLoader(torch.randn(3, 4), collate_fn=collate):
        model(batch).sum().backward()
        time.sleep(4 * PAUSE)
        optimizer.step()
    for _ in range(10):
        model(batch)


def labels():
    import telem

    @record_function("decorated")
    def recurse(depth):
        return depth and recurse(depth - 1)

    model = small_model()
    for _ in range(3):
        with record_function("step"), telem.span("step"), record_function("inner"):
            model(torch.ones(4))
    recurse(1)
    sgd(model).zero_grad()
    gc.collect()


def labels_in_tasks():
    async def request():
        with record_function("request"):
            await asyncio.sleep(0)

    async def other_work():
        with record_function("unbroken"):
            small_model()(torch.ones(4))
        subprocess.run([os.environ["TEST_TELEM"], "snapshot", "--json", "labels_in_tasks"])
        await asyncio.sleep(0)

    async def serve():
        await asyncio.gather(*[request() for _ in range(100)], other_work())

    asyncio.run(serve())


def pool():
    class Labelled(nn.Identity):
        def forward(self, batch):
            with record_function("part"):
                return batch

    class HandsOver(nn.Sequential):
        def forward(self, batch):
            return workers.submit(self[0], batch).result()

    with ThreadPoolExecutor(1) as workers:
        with record_function("outer"):
            HandsOver(Labelled())(None)
        workers.submit(Labelled(), None).result()


def replicas():
    """As nn.DataParallel runs them, which needs GPUs."""
    class Replica(nn.Identity):
        def forward(self, batch):
            with record_function("part"):
                return batch

    def start(function, *args):
        thread = threading.Thread(target=function, args=args)
        thread.start()
        return thread

    def serve():
        turn.wait()
        Replica()(None)

    class Parallel(nn.Sequential):
        def forward(self, batch):
            for thread in [start(replica, batch) for replica in self]:
                thread.join()
            start(lambda: start(self[0], batch).join()).join()
            return start(serve)

    class Waits(nn.Identity):
        def forward(self, helper):
            turn.wait()
            helper.join()

    turn = threading.Barrier(2)
    with record_function("outer"):
        helper = Parallel(Replica(), nn.Sequential(Replica()))(None)
    Waits()(helper)


def endless_labels():
    for number in range(300):
        with record_function(f"step {number}"):
            pass
    with record_function("validate"):
        pass


def checkpoints():
    model = small_model()
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    for batch in batches(3):
        model(batch).sum().backward()
        optimizer.step()
        schedule.step()
        torch.save({"model": model, "optimizer": optimizer, "state": model.state_dict()}, "all.pt")
        loaded = torch.load("all.pt", weights_only=False)
        model, optimizer = copy.deepcopy((loaded["model"], loaded["optimizer"]))
    print(pickle.loads(pickle.dumps(model(batch).detach())).tolist())
    print(b"telem" in open("all.pt", "rb").read())


def no_caller():
    """As under atexit, or in a program that embeds Python."""
    def call_from_c(function, *args):
        """A thread drops its arguments when the call has ended, however it did."""
        ended = threading.Event()
        partial = functools.partial(function, *args)
        weakref.finalize(partial, ended.set)
        _thread.start_new_thread(partial, ())
        del partial
        ended.wait()

    model = small_model()
    model.register_forward_hook(lambda *_: print("called"))
    call_from_c(model, torch.ones(4))
    call_from_c(torch.save, "saved", "text.pt")
    print(os.listdir().count("text.pt"))


def labelled(batch):
    with record_function("scripted"):
        return batch + 1


def other_tools():
    model = small_model()
    optimizer = sgd(model)
    with torch.profiler.profile() as profile:
        for batch in batches(2):
            with record_function("mine"):
                model(batch).sum().backward()
            optimizer.step()
    print(sorted((event.key, event.count) for event in profile.key_averages()))
    print(torch.jit.script(labelled)(batch), torch.jit.script(model)(batch))
    print(torch.jit.trace(model, batch)(batch), torch.fx.symbolic_trace(model).code)
    print(torch.func.vmap(torch.func.grad(lambda row: model(row).sum()))(batch))
    print(torch.export.export(model, (batch,)).graph)


def printing_backend(graph, inputs):
    print([(node.op, getattr(node.target, "__name__", node.target)) for node in graph.graph.nodes])
    return graph.forward


class Labelled(nn.Module):
    def __init__(self, breaks):
        super().__init__()
        self.layers, self.breaks = small_model(), breaks

    def forward(self, batch):
        with record_function("layers"):
            result = self.layers(batch)
            if self.breaks:
                torch._dynamo.graph_break()
            return result.sin()


class OwnCall(nn.Linear):
    def __call__(self, *args):
        return super().__call__(*args) * 2


def compiled_models():
    in_place = Labelled(False)
    in_place.compile(backend=printing_backend, fullgraph=True)
    for model in (in_place, torch.compile(Labelled(True), backend=printing_backend),
                  torch.compile(small_model(), backend=printing_backend, fullgraph=True),
                  torch.compile(nn.Sequential(OwnCall(4, 1)), backend=printing_backend),
                  torch.compile(Labelled(False), backend="aot_eager")):
        optimizer = sgd(model)
        for batch in batches(3):
            loss = model(batch).sum()
            loss.backward()
            optimizer.step()
        print(loss.item().hex())


def compiled_labels():
    class Named(nn.Module):
        name = "attribute"

        @record_function("decorator")
        def halve(self, batch):
            return batch / 2

        def forward(self, batch):
            with record_function("literal"), record_function(name=self.name):
                batch = batch.sin()
            return self.halve(batch)

    model = Named()
    compiled = torch.compile(model, backend=printing_backend)
    for call in model, compiled, compiled:
        with record_function("outside"):
            call(torch.ones(4))
        model.name = "attribute" if call is model else "renamed"


def compiled_step():
    model = nn.Sequential(small_model(), OwnCall(1, 1))
    optimizer = sgd(model)
    softplus = record_function("softplus")(lambda value: F.softplus(value))

    @torch.compile(backend=printing_backend)
    def step(batch):
        loss = softplus(model(batch)).sum()
        loss.backward()
        optimizer.step()
        return loss

    print([step(batch).item().hex() for batch in batches(4)])


def compiled_optimizer():
    class Halving(torch.optim.Optimizer):
        @torch.no_grad()
        def step(self):
            for weight in self.param_groups[0]["params"]:
                weight.mul_(0.5)

    model = small_model()
    optimizer = Halving(model.parameters(), {})
    step = torch.compile(lambda: optimizer.step(), backend=printing_backend)
    for batch in batches(3):
        model(batch).sum().backward()
        step()


def compiled_ddp():
    @torch.compile(backend=printing_backend, fullgraph=True)
    def summed(loss):
        loss = loss * 2
        dist.all_reduce(loss)
        return loss

    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=0, world_size=1)
    model = torch.compile(DistributedDataParallel(Labelled(False)), backend=printing_backend)
    optimizer = sgd(model)
    for batch in batches(3):
        loss = model(batch).sum()
        loss.backward()
        optimizer.step()
    print(summed(loss.detach()).item().hex())


def functional_collectives():
    import torch.distributed._functional_collectives as functional

    @torch.compile(backend=printing_backend, fullgraph=True)
    def summed(tensor):
        return functional.all_reduce(tensor, "sum", dist.group.WORLD) + 1

    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    print(functional.broadcast(torch.ones(2), 0, dist.group.WORLD) + summed(torch.ones(2)))


def device_thread():
    """Autograd gives a thread to any device, also to one that is written in Python."""
    import telem
    from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

    _setup_privateuseone_for_python_backend(rename="toy")
    library = torch.library.Library("aten", "IMPL")

    def empty(size, *_, dtype=None, **__):
        return torch._C._acc.create_empty_tensor(size, dtype or torch.float32)

    library.impl("empty.memory_format", empty, "PrivateUse1")
    library.impl("empty_strided", empty, "PrivateUse1")
    work = telem.Counter("work", by_span=True)
    threads = set()

    class Layer(torch.autograd.Function):
        @staticmethod
        def forward(context, weight, on_device):
            return empty([]) if on_device else torch.zeros([])

        @staticmethod
        def backward(context, gradient):
            if not gradient.is_cpu:
                work.add()
                threads.add(threading.get_ident())
            return empty([]), None

    weight = empty([]).requires_grad_()
    for name, loss_on_device in ("first", True), ("second", False), ("third", True):
        with telem.span(name):
            loss = Layer.apply(Layer.apply(weight, True), loss_on_device)
            torch.autograd.grad(loss, weight, empty([]) if loss_on_device else None)
    assert threading.get_ident() not in threads
