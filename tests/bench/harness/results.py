"""Prints what one or more runs of a group have measured."""

import statistics
from collections import defaultdict

from . import Bench, Figure, Verdict


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:])]
        print("  " + "  ".join([first.ljust(widths[0]), *cells]).rstrip())
    print()


def range_of(values: list[float]) -> str:
    return f"{min(values):,.2f} to {max(values):,.2f}" if len(values) > 1 else ""


def figure_row(name: str, runs: list[Figure]) -> list[str]:
    medians = [figure.median for figure in runs]
    if len(runs) > 1:
        spread = range_of(medians)
    elif len(runs[0].samples) >= 4:
        spread = range_of(statistics.quantiles(runs[0].samples))
    else:
        spread = ""
    return [name, f"{statistics.median(medians):,.2f} {runs[0].unit}", spread]


def outcome(runs: list[Verdict]) -> str:
    misses = sum(not verdict.met for verdict in runs)
    if not runs[0].target:
        return ""
    if misses == 0:
        return "met"
    return "MISSED" if len(runs) == 1 else f"MISSED in {misses} of {len(runs)}"


def verdict_row(runs: list[Verdict]) -> list[str]:
    values = [verdict.value for verdict in runs]
    return [runs[0].subject, f"{statistics.median(values):,.2f}{runs[0].unit}", range_of(values),
            runs[0].target, outcome(runs)]


def print_results(runs: list[Bench]) -> None:
    figures = defaultdict(list)
    verdicts = defaultdict(list)
    for bench in runs:
        for name, figure in bench.figures.items():
            figures[name].append(figure)
        for verdict in bench.verdicts:
            verdicts[verdict.subject, verdict.target].append(verdict)
    heading = ["", "median", f"over {len(runs)} runs" if len(runs) > 1 else "middle half"]
    print_table([heading, *(figure_row(name, each) for name, each in figures.items())])
    if verdicts:
        print_table([verdict_row(each) for each in verdicts.values()])
