"""llama.cpp on lavapipe: launches, names and bytes by the token."""

import os
from pathlib import Path

import pytest
import tiny_model

from adapters.observed import Observed, findings, foreign, module
from support import BUILD_DIR
from vulkan.lavapipe import recent_environment

TOKENS = 9
LAUNCHES_PER_TOKEN = 39
LOGIT_BYTES = 4 * tiny_model.VOCABULARY
EMBEDDING_BYTES = 4 * tiny_model.WIDTH
NO_DOWNLOAD = "download_bytes == 0"
ONLY_LOGITS = f"download_bytes == {TOKENS * LOGIT_BYTES}"
FEW_UPLOADS = "upload_bytes <= 1 MiB"
LAUNCHES = f"launches() == {TOKENS * LAUNCHES_PER_TOKEN}"


@pytest.fixture
def generate(tmp_path):
    """`odd` is a setting of ../vulkan/programs/odd_driver.c."""
    module("vulkan")
    if not os.environ.get("TEST_LLAMA_PREFIX"):
        pytest.skip("TEST_LLAMA_PREFIX does not name a prefix with llama.cpp")
    program = Path(os.environ["TEST_LLAMA_PREFIX"]) / "bin/llama-bench"
    lavapipe = recent_environment()[1]
    model = tmp_path / "tiny.gguf"
    tiny_model.write(model)

    def run(*options, tokens=TOKENS, odd="", **settings):
        env = {**lavapipe, "GGML_VK_VISIBLE_DEVICES": 0, "ODD": odd,
               "VK_LAYER_PATH": BUILD_DIR / "tests/process/vulkan/odd-driver.json",
               "VK_INSTANCE_LAYERS": "VK_LAYER_TELEM_odd_driver" * bool(odd),
               "MESA_SHADER_CACHE_DIR": BUILD_DIR / "tests/process/llama", **settings}
        seen = Observed(*foreign(program, "-m", model, "-ngl", 99, "-t", 1, "-r", 1, "--no-warmup",
                                 "-p", 0, "-n", tokens, *options), env=env)
        assert seen.json["incomplete"] == []
        return seen

    return run


@pytest.mark.parametrize("tokens", [1, TOKENS])
def test_each_token_has_its_launches_its_embedding_and_its_logits(generate, tokens):
    seen = generate(tokens=tokens)
    below = generate(tokens=tokens, odd="count_dispatches")
    assert below.stdout.split().count("dispatch") == tokens * LAUNCHES_PER_TOKEN
    assert sum(timed for _, timed in seen.kernels().values()) == tokens * LAUNCHES_PER_TOKEN
    assert seen.moved() == (tokens * EMBEDDING_BYTES, tokens * LOGIT_BYTES, 0)


def test_downloads_are_decided_and_uploads_which_a_mapping_hides_are_not(generate):
    assert findings(generate(), NO_DOWNLOAD, ONLY_LOGITS, FEW_UPLOADS, LAUNCHES) == [
        "broken", "holds", "hidden", "holds"]


@pytest.mark.parametrize("gpu", ["no_window", "integrated"])
def test_a_gpu_on_which_it_stages_everything_has_the_same_downloads(generate, gpu):
    seen = generate(odd=gpu)
    assert findings(seen, NO_DOWNLOAD, ONLY_LOGITS, FEW_UPLOADS, LAUNCHES) == [
        "broken", "holds", "holds", "holds"]
    assert seen.moved()[0] > tiny_model.WEIGHT_BYTES


def test_an_integrated_gpu_on_which_it_maps_everything_passes_no_rule_on_bytes(generate):
    seen = generate(odd="integrated", GGML_VK_PREFER_HOST_MEMORY=1)
    assert seen.hidden() == {"upload_bytes", "download_bytes"}
    assert findings(seen, NO_DOWNLOAD, ONLY_LOGITS, LAUNCHES) == ["broken", "hidden", "holds"]


def test_weights_that_are_staged_are_uploads(generate):
    assert generate("--mmap", 0).moved() == (
        tiny_model.WEIGHT_BYTES + TOKENS * EMBEDDING_BYTES, TOKENS * LOGIT_BYTES, 0)


def test_one_line_says_how_to_get_names_and_it_works(generate):
    unnamed = generate()
    assert all(name.startswith("main#") for name in unnamed.kernels())
    assert unnamed.stderr.count("GGML_VK_DEBUG_MARKERS=1") == 1
    named = generate(GGML_VK_DEBUG_MARKERS=1)
    assert "GGML_VK_DEBUG_MARKERS" not in named.stderr

    def launches(start):
        return sum(count for name, (count, _) in named.kernels().items() if name.startswith(start))

    # Seven matrices and two norms in each layer, and one of each for the output.
    assert launches("mul_mat_vec_f32_f32") == TOKENS * (7 * tiny_model.LAYERS + 1)
    assert launches("rms_norm") == TOKENS * (2 * tiny_model.LAYERS + 1)
