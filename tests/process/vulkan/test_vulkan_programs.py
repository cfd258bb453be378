"""The Vulkan layer on programs that others wrote."""

import os
import shutil

import pytest

from adapters.observed import Observed, foreign, module, stream_events
from lavapipe import HERE, complaints, environment, scene
from support import need, run

FRAME_BYTES = 320 * 240 * 4
VALUE_BYTES = 65536 * 4


def test_ffmpeg_flips_ten_frames_as_it_does_alone(tmp_path):
    def command(output):
        return (need("ffmpeg"), *"-v error -init_hw_device vulkan=vk:0 -filter_hw_device vk "
                "-f lavfi -i testsrc=size=320x240:rate=10:duration=1 -f framemd5 -vf "
                "format=rgba,hwupload,hflip_vulkan,hwdownload,format=rgba".split(), output)

    seen = Observed(*foreign(*command(tmp_path / "seen")), env=environment())
    alone = run(*command(tmp_path / "alone"), env=environment())
    assert (tmp_path / "seen").read_text() == (tmp_path / "alone").read_text()
    assert complaints(seen) <= complaints(alone)
    assert seen.find("counters", "submissions")["value"] == 34
    assert list(seen.kernels().values()) == [(10, 10)]
    assert seen.moved()[:2] == (10 * FRAME_BYTES, 10 * FRAME_BYTES)
    assert (seen.json["incomplete"], seen.hidden()) == ([], set())


def wgpu_program(*arguments):
    python = os.environ.get("TEST_WGPU_PYTHON")
    if not python:
        pytest.skip("TEST_WGPU_PYTHON does not name a Python that has wgpu")
    return python, HERE / "programs/halve.py", *arguments


def test_wgpu_gives_its_labels_to_kernels_and_to_the_timeline(tmp_path):
    seen = Observed(*foreign(*wgpu_program()), env=environment(), save=tmp_path / "copy")
    assert complaints(seen) <= complaints(run(*wgpu_program(), env=environment()))
    assert seen.stdout.splitlines()[-1] == "2.0000"
    assert seen.kernels() == {"scale": (20, 20), "add bias": (20, 20)}
    assert [event["name"] for event in stream_events(tmp_path / "copy")].count("forward") == 20
    uploaded, downloaded, _ = seen.moved()
    # wgpu uploads a little for itself.
    assert VALUE_BYTES <= uploaded < VALUE_BYTES + 1024 and downloaded == VALUE_BYTES
    assert (seen.json["incomplete"], seen.hidden()) == ([], set())


def test_the_loader_tells_a_program_nothing_of_the_layer():
    env = {**environment(validate=False), "VK_LOADER_DEBUG": "error,warn"}
    assert "TELEM" not in Observed(*scene("names"), env=env).stderr


def test_the_layer_stays_when_a_program_chooses_layers_for_itself():
    seen = Observed("env", "VK_INSTANCE_LAYERS=", "VK_LAYER_PATH=/absent", *scene("resubmitted"),
                    env=environment(validate=False))
    assert seen.kernels()["often"] == (10, 10)


def test_a_second_installation_on_the_path_counts_nothing_twice(tmp_path):
    manifest = "vulkan/implicit_layer.d/libtelem-vulkan.json"
    (tmp_path / manifest).parent.mkdir(parents=True)
    shutil.copy(module("vulkan").parent / manifest, tmp_path / manifest)
    shutil.copy(module("vulkan"), tmp_path)
    seen = Observed(*scene("resubmitted"),
                    env={**environment(validate=False), "XDG_CONFIG_DIRS": tmp_path})
    assert seen.kernels()["often"] == (10, 10)


def test_without_its_debug_flag_wgpus_kernels_are_named_by_entry_point():
    seen = Observed(*foreign(*wgpu_program("--release")), env=environment(validate=False))
    assert {name.partition("#")[0]: counts for name, counts in seen.kernels().items()} == {
        "halve": (20, 20), "add_one": (20, 20)}


def test_wgpu_hides_bytes_only_with_the_feature_that_maps_a_kernels_buffer():
    seen = Observed(*foreign(*wgpu_program("--mapped")), env=environment(validate=False))
    assert seen.stdout.splitlines()[-1] == "2.0000"
    assert (seen.moved()[1], seen.hidden()) == (0, {"upload_bytes", "download_bytes"})
