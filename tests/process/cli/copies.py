"""Edits saved copies, so that they seem older or from elsewhere."""

import os
import struct

# Offsets in struct shm_header.
PID, USED, START, START_UNIX, SAVED, COPY = 12, 32, 40, 48, 104, 248


def edit_images(path, edit):
    data = bytearray(path.read_bytes())
    offset = 0
    while offset < len(data):
        edit(data, offset)
        offset += struct.unpack_from("Q", data, offset + USED)[0]
    path.write_bytes(data)


def add_to(path, field, amount):
    def edit(data, offset):
        value, = struct.unpack_from("Q", data, offset + field)
        struct.pack_into("Q", data, offset + field, value + amount)
    edit_images(path, edit)


def renewed_every(path, seconds, age=0):
    """Makes it a copy that is not its writer's last, in a file so much older than its contents."""
    def edit(data, offset):
        ref, = struct.unpack_from("I", data, offset + COPY)
        struct.pack_into("Q", data, offset + ref * 8 + 8, seconds * 10 ** 9)
    edit_images(path, edit)
    start_ns, start_unix_ns = struct.unpack_from("QQ", path.read_bytes(), START)
    saved_ns, = struct.unpack_from("Q", path.read_bytes(), SAVED)
    os.utime(path, ns=(start_unix_ns + saved_ns - start_ns - age * 10 ** 9,) * 2)
