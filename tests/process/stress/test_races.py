"""The libraries and a stress program under ThreadSanitizer, and as they are shipped."""

import pytest
from stress.variant import SOAK, Variant, stress
from support import run

WAVES = 300 if SOAK else 6
# io_sync=0: a file that two threads use must not count as an order between them.
OPTIONS = {"TSAN_OPTIONS": "halt_on_error=1:io_sync=0:atexit_sleep_ms=0"}
# The sanitizer's shadow memory does not fit every layout that a kernel may randomise.
FIXED_LAYOUT = ["setarch", "-R"]


@pytest.fixture(scope="module", params=["gcc", "clang"])
def build(request):
    variant = Variant(f"tsan-{request.param}", request.param, "-fsanitize=thread")
    rest = variant.compile("shm/*.c", "libtelemetry/plumbing/*.c", "libtelemetry/read/*/*.c",
                           *(f"tests/process/stress/{name}.c"
                             for name in ("one_mapping", "races", "stress", "workload")))

    def link(name, *flags):
        producer = variant.compile("libtelemetry/record/*.c", flags=["-DTELEM_NO_INLINE", *flags])
        return variant.link(name, *producer, *rest, "-lurcu-cds", "-lurcu-common", "-lyajl",
                            "-Wl,--wrap=mmap,--wrap=mremap,--wrap=munmap,--wrap=renameat")

    return link


@pytest.fixture(scope="module")
def races(build):
    return build("races")


@pytest.mark.parametrize("processes", ["one", "two"])
def test_thread_sanitizer_finds_no_race(races, processes, capsys):
    assert stress(capsys, *FIXED_LAYOUT, races, processes, WAVES, env=OPTIONS)


def test_a_producer_without_releases_is_caught(build):
    weakened = build("weakened", "-O0", "-U__ATOMIC_RELEASE", "-D__ATOMIC_RELEASE=__ATOMIC_RELAXED")
    result = run(*FIXED_LAYOUT, weakened, "one", WAVES, env=OPTIONS, status=None)
    assert result.returncode != 0 and "ThreadSanitizer: data race" in result.stderr


@pytest.mark.parametrize("processes", ["one", "two"])
def test_windows_add_up_at_full_speed(program, processes, capsys):
    assert stress(capsys, program("stress-races"), processes, 10 * WAVES)
