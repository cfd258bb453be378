"""A span beside two clock reads for a minute, in which the host's own load comes and goes."""

from harness import Bench


def run(bench: Bench) -> None:
    bench.relay(bench.program("recording/recording"), "bursts")
