"""Jobs of several ranks, and kernels with long names, in a real terminal."""

import re
import runpy

from support import SOURCE_DIR, wait_until

NAMES = runpy.run_path(SOURCE_DIR / "tests/process/cli/kernel_names.py")["NAMES"]


def start_job(producer, count, lines):
    return {rank: producer("trainer", *lines(rank), TELEM_JOB="llama", RANK=rank)
            for rank in reversed(range(count))}


def test_the_odd_one_out_leads_and_stays_after_a_kill(terminal, producer):
    job = start_job(producer, 24, lambda rank: [
        "time 5 load_batch", "time 5 allreduce",
        "begin 0 step", "begin 0 load_batch" if rank == 20 else "begin 0 allreduce"])
    terminal.top("--stall-after", "1s")
    terminal.expect(r"\A.*\nstalled: rank 20 is in step > load_batch for \d+ s, usually 5 ns\n"
                    r"  23 ranks wait in step > allreduce for \d+ s",
                    r"summed\n +20 .* step > load_batch\n +0 .*\n +1 ")
    job[20].kill()
    terminal.expect("rank 20 died in step > load_batch", r"^ +20 .* dead .* step > load_batch")


def test_the_slow_rank_stands_out(terminal, producer):
    start_job(producer, 4, lambda rank: [f"time {9000 if rank == 2 else 1000} load", "time 5 sync"])
    terminal.top()
    terminal.expect(r"^MEAN BY RANK.*\nload +4 +1 us +1 us +9 us +rank 2: 9 us\n(?!sync)")
    terminal.press("9")
    terminal.expect(r"^sync +4 +5 ns +5 ns +5 ns$")


def test_the_chosen_rank_outlasts_a_restart_and_ended_runs_are_left_out(terminal, producer):
    job = start_job(producer, 3, lambda rank: [f"add {100 + rank} work"])
    terminal.top()
    terminal.press("Down", "Down")
    terminal.expect(r"^work +101 ")
    for child in job.values():
        child.kill()
        child.wait()
    start_job(producer, 3, lambda rank: [f"add {10 + rank} work"])
    terminal.expect(r"^work +11 ", "3 running", "3 of ended runs left out")
    terminal.press("Up", "Up")
    terminal.expect(r"^work +33 ")
    terminal.press("e")
    terminal.expect(r"^work +336 ", "3 dead")


def test_a_rank_can_be_selected(producer, telem):
    start_job(producer, 3, lambda rank: [f"add {100 + rank} work"])
    assert re.search(r"^work +102 ", telem("top", "-b", "-n", 1, "--rank", 2).stdout, re.M)


def test_a_kernel_opens_into_its_whole_name_shapes_and_spans(terminal, producer):
    name = next(iter(NAMES))
    producer("trainer", "launch 5 other", f"launch 1000 {name}", "begin 0 step",
             *[f"launch 3000 {name}"] * 3)
    terminal.tmux("set", "set-clipboard", "on", ";", "resize-window", "-x", 80, "-y", 30)
    terminal.top()
    terminal.press("Enter")
    screen = terminal.expect(r"^m=64 n=3000 +3 +3 us +9 us +90.0 %\nm=64 n=1000 +1 ",
                             r"^in step +3 +3 us +9 us +90.0 %")
    assert name.replace(" ", "") in re.sub(r"\s", "", screen)
    terminal.press("y")
    wait_until(lambda: terminal.tmux("show-buffer", status=None) == name, "the copy")
    terminal.press("Down")
    terminal.expect("^m=64 n=5 ")
    terminal.press("Escape")
    terminal.expect("^other", absent="BY SHAPE")


def test_the_tree_of_spans_opens_into_what_is_inside(terminal, producer, telem):
    producer("trainer", "launch 7 outside", "begin 0 step", "launch 1000 copy", "begin 0 forward",
             *["launch 3000 matmul"] * 2)
    terminal.top()
    terminal.press("7")
    terminal.expect(r"^TREE OF SPANS.*\nstep +1 +1 .* 3 +7 us\n  forward +1 +1 .* 2 +6 us$",
                    "^OPEN SPANS")
    terminal.press("Enter")
    terminal.expect(r"^KERNEL .*\nmatmul \[f32\] +2 +3 us +6 us\ncopy ", absent="outside")
    terminal.press("Down")
    terminal.expect("^step > forward$", "^matmul", absent="^copy")
    terminal.press("Escape")
    terminal.expect("^TREE OF SPANS")
    assert re.search(r"^TREE OF SPANS.*\nstep ", telem("top", "-b", "-n", 1).stdout, re.M)


def test_a_chosen_rank_stays_with_its_job(terminal, producer):
    ours = producer("trainer", "add 1 work", TELEM_JOB="A", RANK=1)
    terminal.top()
    terminal.press("Down")
    ours.kill()
    terminal.expect("1 dead")
    producer("trainer", "add 500 work", TELEM_JOB="B", RANK=1)
    terminal.expect("1 running", r"^work +1 ")
    producer("trainer", "add 2 work", TELEM_JOB="A", RANK=1)
    terminal.expect("2 running", r"^work +2 ")


def test_template_names_are_told_from_those_out_of_view_too(terminal, producer):
    producer("trainer", *(f"launch {10**6 - index} {name}" for index, name in enumerate(NAMES)))
    terminal.tmux("resize-window", "-x", 140, "-y", 24)
    terminal.top()
    terminal.press("5")
    # The line on an idle process may take a row, and the screen can be caught half drawn.
    screen = terminal.expect(rf"^KERNELS 1-1[67] of {len(NAMES)}.*\n(.* 1 ms .*\n){{16}}")
    for line, words in zip(screen.partition("KERNELS")[2].splitlines()[1:17], NAMES.values()):
        assert all(word in line.partition("  ")[0] for word in words), (line, words)
    terminal.press("/", "*ScanAgent*negate<long>*")
    terminal.expect(r"^KERNELS .*\n.*ScanAgent.*\n\n")


def test_a_devices_share_and_launches_in_flight(terminal, spawn, program):
    child = spawn(program("serve-producer"), env={"RANK": 3})
    print("busy", "", 10**9, 1, "", "", sep="\t", file=child.stdin, flush=True)
    terminal.top()
    terminal.expect(r"^DEVICES .* BUSY +IN FLIGHT.*\ncuda:0 +rank 3 +(9\d|100)\.\d % +3 ")


def test_incomplete_figures_are_flagged_with_the_way_out(terminal, producer, telem):
    child = producer("trainer", "add 1 work", TELEM_SEGMENT_BYTES="64K")
    terminal.top()
    assert "incomplete" not in terminal.expect("^work")
    child.tell(*(f"add 1 {number}{'c' * 2000}" for number in range(40)))
    terminal.expect("^incomplete: ", "TELEM_SEGMENT_BYTES")
    assert re.search("^incomplete: .*TELEM_SEGMENT_BYTES", telem("top", "-b", "-n", 1).stdout, re.M)
