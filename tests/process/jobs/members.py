"""What the scenarios of this folder share. member.c lists the steps that MEMBER takes."""

import json
import os
import resource

import pytest
from support import BUILD_DIR, SANITIZED, TELEM, resume, run

MEMBER = BUILD_DIR / "tests/jobs-member"
KIB = 1 << 10
MIB = 1 << 20
DOCKER_SHM = 64 * MIB
NOBODY = 65534

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user or root")
unsanitized = pytest.mark.skipif(SANITIZED, reason="AddressSanitizer cannot run under this limit")


def limited(which, most):
    return lambda: resource.setrlimit(which, (most, most))


def value(snapshot, name="units"):
    return sum(counter["value"] for counter in snapshot["counters"] if counter["name"] == name)


def outcome(snapshot):
    """The units, the missing processes, and the causes by which the figures may be too low."""
    return value(snapshot), snapshot["dropped"]["processes"], snapshot["incomplete"]


def exact(units):
    return units, 0, []


def lacking(units, processes):
    return units, processes, ["dropped_processes"]


def snapshot_of(*target, **options):
    return json.loads(run(TELEM, "snapshot", "--json", *target, **options).stdout)


def job_of(*command, **options):
    """The figures of `telem run`."""
    output = run(TELEM, "run", "--adapters", "none", "-o", "-", "--", *command, **options).stdout
    return json.loads(output.splitlines()[-1])


def go_on(member):
    """Lets it run up to its next step `wait`, or its end."""
    resume(member)
    member.stdout.readline()


def free_bytes(path):
    space = os.statvfs(path)
    return space.f_bavail * space.f_frsize
