"""The `telem` command of a wheel, and `python -m telem`: becomes the real one."""

import contextlib
import os
import signal
import sys

from ._loader import command


def _describe_terminal() -> None:
    """The wheel's ncurses cannot find a system's terminfo files, so it is given the bytes."""
    name = os.environ.get("TERM", "")
    own = [os.environ.get("TERMINFO", ""), os.path.expanduser("~/.terminfo"),
           *os.environ.get("TERMINFO_DIRS", "").split(":")]
    for folder in filter(None, [*own, "/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"]):
        path = os.path.join(folder, name[:1], name)
        with contextlib.suppress(OSError), open(path, "rb") as entry:
            os.environ["TERMINFO"] = "hex:" + entry.read().hex()
            return


def main() -> None:
    # Python ignores these, and an ignored signal would stay so for the programs that telem runs.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if sys.argv[1:2] == ["top"]:
        _describe_terminal()
    os.execvp(command(), ["telem", *sys.argv[1:]])


if __name__ == "__main__":
    main()
