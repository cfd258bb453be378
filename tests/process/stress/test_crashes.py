"""Kills, stops and forks at random moments."""

from stress.variant import SOAK, stress


def test_kills_and_stops_tear_and_lose_nothing(program, telem, telem_dir, capsys):
    rounds = 2500 if SOAK else 50
    report = stress(capsys, program("stress-kills"), rounds)
    assert report.startswith(f"{4 * rounds} kills, {2 * rounds} stops")
    # The count of its forks stayed for as long as the program ran.
    assert [path.suffix for path in telem_dir.iterdir()] == [".forks"]
    telem("gc")
    assert not list(telem_dir.iterdir())


def test_no_child_hangs_when_forked_among_threads(program, capsys):
    forks = 100000 if SOAK else 1000
    assert stress(capsys, program("stress-forks"), forks) == f"{forks} forks\n"
