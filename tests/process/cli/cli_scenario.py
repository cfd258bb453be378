"""What the scenarios of the basic commands share."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

from support import BUILD_DIR, TELEM, resume

PRODUCER = BUILD_DIR / "tests/cli-producer"
MATRICES = BUILD_DIR / "docs/examples/matrices"


def start(spawn, *steps, name="trainer", **env):
    """A producer that has taken its steps up to the first `wait`."""
    producer = spawn(PRODUCER, *steps, "wait", env={"TELEM_NAME": name, **env})
    assert producer.stdout.readline() == "ready\n"
    return producer


def advance(producer):
    """Lets a producer go on, and returns the next line that it prints."""
    resume(producer)
    return producer.stdout.readline()


def counters(snapshot):
    return {counter["name"]: counter["value"] for counter in snapshot["counters"]}


def rows(text, first_cell):
    """The cells of the table rows that start with `first_cell`."""
    table = [re.split(r" {2,}", line.strip()) for line in text.splitlines()]
    return [row for row in table if row[0] == first_cell]


def read_to_end(terminal):
    output = b""
    try:
        while chunk := os.read(terminal, 4096):
            output += chunk
    except OSError:  # EIO: the other side has closed
        pass
    os.close(terminal)
    return output.decode()


def on_terminal(*arguments, columns=80, **env):
    terminal, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    with subprocess.Popen([TELEM, *arguments], stdout=inner, env=env):
        os.close(inner)
        return read_to_end(terminal)
