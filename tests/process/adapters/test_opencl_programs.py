"""The OpenCL adapter on programs that others wrote."""

import re

from observed import Observed, foreign, opencl_environment
from support import SOURCE_DIR, need, run


def observe(tool, *arguments):
    return Observed(*foreign(need(tool), *arguments), env=opencl_environment())


def test_clblast():
    seen = observe("clblast_test_xaxpy")
    # Which of its kernels takes a case depends on CLBlast's tuning for the processor.
    assert "Xaxpy" in seen.kernels().keys() <= {"Xaxpy", "XaxpyFaster", "XaxpyFastest"}
    assert [sum(column) for column in zip(*seen.kernels().values())] == [144, 144]
    assert seen.moved()[:2] == (25_917_840, 19_407_168)


def test_clpeak_as_the_readme_shows_it():
    launches = observe("clpeak", "--kernel-latency").kernels()
    assert [sum(column) for column in zip(*launches.values())] == [20_002, 20_002]
    kernel, = launches
    assert re.search(rf"^{kernel} +20,002 ", (SOURCE_DIR / "README.md").read_text(), re.M)


def test_ffmpeg_moves_ten_frames_each_way_and_gives_the_same_pictures():
    arguments = ("-v error -init_hw_device opencl=cl:0.0 -filter_hw_device cl -f lavfi "
                 "-i testsrc=size=320x240:rate=10:duration=1 -f framemd5 -vf "
                 "format=rgba,hwupload,avgblur_opencl,hwdownload,format=rgba -").split()
    seen = observe("ffmpeg", *arguments)
    uploaded, downloaded, _ = seen.moved()
    assert min(uploaded, downloaded) >= 10 * 320 * 240 * 4
    assert seen.kernels() == {"avgblur_horiz": (10, 10), "avgblur_vert": (10, 10)}
    assert seen.stdout == run("ffmpeg", *arguments, env=opencl_environment()).stdout
