"""Reading a hung job of 4,096 ranks on 512 hosts, from copies of one real host's copy."""

import json
import os
import random
import re
import struct
import subprocess
import time
from pathlib import Path

from harness import Bench, peak_mib, wall_ms

HOSTS = int(os.environ.get("BENCH_HOSTS", 512))
RANKS_A_HOST, KERNELS, STEPS = 8, 300, 200  # the last two are those of hosts.c
HOST_NAME = b"gpu-XXXXX"
HUNG_NS = 60 * 10 ** 9
RENEWAL_S = 5
# Offsets in struct shm_header.
ID, USED, START_UNIX, SAVED, RANK, WORLD_SIZE, COPY = 16, 32, 48, 104, 144, 244, 248


def split(copy: bytes) -> list[bytes]:
    images, offset = [], 0
    while offset < len(copy):
        used, = struct.unpack_from("Q", copy, offset + USED)
        images.append(copy[offset:offset + used])
        offset += used
    return images


def copy_one_host(bench: Bench, job: str, stuck_rank: int) -> tuple[bytes, bytes]:
    """A renewal of a host whose ranks wait in all_reduce but for one, and its last copy."""
    ranks = [bench.spawn(bench.program("hosts"),
                         "load_batch" if rank == stuck_rank else "all_reduce",
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         env={**os.environ, "TELEM_JOB": job, "TELEM_HOST": HOST_NAME.decode(),
                              "RANK": str(rank), "WORLD_SIZE": str(RANKS_A_HOST)})
             for rank in range(RANKS_A_HOST)]
    bench.check(all(rank.stdout and rank.stdout.readline() for rank in ranks), "the ranks train")
    folder = bench.scratch / job
    # So seldom that no generated copy goes stale.
    writer = bench.spawn(bench.telem, "save", f"job:{job}", "-o", f"{folder}/", "--every", "1h")
    while not (copies := list(folder.glob("[!.]*.telem"))):
        bench.check(writer.poll() is None, "the copy is renewed")
        time.sleep(0.01)
    renewal = copies[0].read_bytes()
    writer.terminate()
    writer.wait()
    return renewal, copies[0].read_bytes()


def add(image: bytearray, offset: int, amount: int) -> None:
    value, = struct.unpack_from("Q", image, offset)
    struct.pack_into("Q", image, offset, value + amount)


def as_host(copy: bytes, host: int, host_count: int) -> bytes:
    """The same figures of other processes, which have been hung for a minute."""
    images = [bytearray(image) for image in split(copy.replace(HOST_NAME, b"gpu-%05d" % host))]
    copy_id = random.getrandbits(64)
    for image in images:
        copy_ref, = struct.unpack_from("I", image, COPY)
        struct.pack_into("Q", image, copy_ref * 8, copy_id)
        struct.pack_into("Q", image, ID, random.getrandbits(64))
        struct.pack_into("I", image, WORLD_SIZE, host_count * RANKS_A_HOST)
        add(image, RANK, host * RANKS_A_HOST)
        add(image, SAVED, HUNG_NS)
        add(image, START_UNIX, -HUNG_NS)
    return b"".join(images)


def generate(folder: Path, host_count: int, waiting: bytes, stuck: bytes) -> None:
    """The host in the middle has the stuck rank."""
    folder.mkdir()
    written = time.time()
    for host in range(host_count):
        path = folder / f"gpu-{host:05}.telem"
        path.write_bytes(as_host(stuck if host == host_count // 2 else waiting, host, host_count))
        os.utime(path, (written, written))


def naming_ms(bench: Bench, folder: Path, host_count: int) -> float:
    """Until `telem snapshot` has printed the line that names the stuck rank."""
    host = host_count // 2
    culprit = re.compile(rf"rank {host * RANKS_A_HOST + 5}\b.*load_batch")
    start = time.perf_counter()
    with subprocess.Popen([bench.telem, "snapshot", folder], stdout=subprocess.PIPE,
                          text=True) as snapshot:
        assert snapshot.stdout
        line = snapshot.stdout.readline()
        elapsed = time.perf_counter() - start
        snapshot.stdout.read()
    bench.check(bool(culprit.search(line)), f"the stuck rank is named in: {line}")
    return elapsed * 1000


def check_sum(bench: Bench, folder: Path, host_count: int) -> None:
    figures = json.loads(subprocess.check_output([bench.telem, "snapshot", folder, "--json"]))
    counts = [kernel["count"] for kernel in figures["kernels"]]
    bench.check(counts == [host_count * RANKS_A_HOST * STEPS] * KERNELS, "every launch is summed")
    bench.check(figures["incomplete"] == [], "nothing is missing")


def measure(bench: Bench, folder: Path, host_count: int) -> None:
    whole = [bench.telem, "snapshot", folder, "--json"]
    check_sum(bench, folder, host_count)
    bench.measure({f"{host_count} hosts, stuck rank": lambda: naming_ms(bench, folder, host_count),
                   f"{host_count} hosts, whole sum": lambda: wall_ms(*whole)}, unit="ms", rounds=5)
    bench.figure(f"{host_count} hosts, memory", max(peak_mib(*whole), peak_mib(*whole[:-1])), "MiB")


def run(bench: Bench) -> None:
    waiting, last = copy_one_host(bench, "waiting", stuck_rank=-1)
    stuck, _ = copy_one_host(bench, "stuck", stuck_rank=5)
    bench.figure("a host's renewal", len(waiting) / 2 ** 10, "KiB")
    bench.figure("a host's last copy", len(last) / 2 ** 10, "KiB")
    bench.figure(f"10,000 hosts renewing every {RENEWAL_S} s",
                 len(waiting) * 10_000 / RENEWAL_S / 2 ** 20, "MiB/s")
    few = HOSTS // 10
    for host_count in few, HOSTS:
        folder = bench.scratch / f"{host_count}-hosts"
        generate(folder, host_count, waiting, stuck)
        measure(bench, folder, host_count)
    bench.under(f"{HOSTS} hosts, stuck rank", 2000)
    bench.under(f"{HOSTS} hosts, whole sum", 10_000)
    bench.under(f"{HOSTS} hosts, memory", 1024)
    for figure in "stuck rank", "whole sum", "memory":
        bench.within(f"{HOSTS} hosts, {figure}", f"{few} hosts, {figure}", 12)
