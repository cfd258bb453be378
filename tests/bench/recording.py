"""What each recording call costs, beside PCP MMV, prometheus-cpp, LTTng-UST and two baselines."""

from pathlib import Path

from harness import Bench

WITH_LTTNG = Path(__file__).parent / "recording/with-lttng"
# MARKER in recording/recording.h, which every traced launch carries.
MARKER = (0x5EED5EED5EED5EED).to_bytes(8, "little")


def run(bench: Bench) -> None:
    program = bench.program("recording/recording")
    (bench.scratch / "mmv").mkdir()
    bench.relay(WITH_LTTNG, bench.scratch, program, "on", env={"PCP_TMP_DIR": str(bench.scratch)})
    streams = (bench.scratch / "snapshot").rglob("channel*")
    bench.check(sum(stream.read_bytes().count(MARKER) for stream in streams) > 1000,
                "LTTng's snapshot holds the launches")
    bench.relay(program, "off", env={"TELEM_OFF": "1"})
    bench.relay(program, "watched")
