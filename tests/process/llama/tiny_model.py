"""Writes a tiny model of the llama architecture, with random weights and no tokenizer, as GGUF."""

import array
import math
import random
import struct

VOCABULARY, WIDTH, HIDDEN, HEADS, LAYERS = 320, 64, 128, 2, 2
U32, F32, STRING = 4, 6, 8
ALIGNMENT = 32

SETTINGS = {
    "general.architecture": "llama", "tokenizer.ggml.model": "none",
    "llama.vocab_size": VOCABULARY, "llama.context_length": 256, "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": HIDDEN, "llama.block_count": LAYERS,
    "llama.attention.head_count": HEADS, "llama.attention.layer_norm_rms_epsilon": 1e-5}
LAYER = {
    "attn_norm": (WIDTH,), "attn_q": (WIDTH, WIDTH), "attn_k": (WIDTH, WIDTH),
    "attn_v": (WIDTH, WIDTH), "attn_output": (WIDTH, WIDTH), "ffn_norm": (WIDTH,),
    "ffn_gate": (WIDTH, HIDDEN), "ffn_up": (WIDTH, HIDDEN), "ffn_down": (HIDDEN, WIDTH)}
# llama.cpp keeps the embeddings on the host.
ON_DEVICE = {"output_norm": (WIDTH,), "output": (WIDTH, VOCABULARY),
             **{f"blk.{layer}.{name}": shape
                for layer in range(LAYERS) for name, shape in LAYER.items()}}
TENSORS = {"token_embd": (WIDTH, VOCABULARY), **ON_DEVICE}
WEIGHT_BYTES = sum(4 * math.prod(shape) for shape in ON_DEVICE.values())


def text(value):
    return struct.pack("<Q", len(value)) + value.encode()


def setting(value):
    if isinstance(value, str):
        return struct.pack("<I", STRING) + text(value)
    if isinstance(value, float):
        return struct.pack("<If", F32, value)
    return struct.pack("<II", U32, value)


def write(path):
    draw = random.Random(1)
    head = b"GGUF" + struct.pack("<IQQ", 3, len(TENSORS), len(SETTINGS))
    head += b"".join(text(key) + setting(value) for key, value in SETTINGS.items())
    weights = array.array("f")
    for name, shape in TENSORS.items():
        head += text(f"{name}.weight")
        # Type 0 is f32. Every size is a multiple of the alignment.
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, 4 * len(weights))
        weights.extend(draw.uniform(-0.1, 0.1) for _ in range(math.prod(shape)))
    path.write_bytes(head + bytes(-len(head) % ALIGNMENT) + weights.tobytes())
