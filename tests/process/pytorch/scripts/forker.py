"""
Importing PyTorch takes seconds, so this does it once, and runs each scene in a fork.

A line of input names a scene, its variables and a folder for its output. The answer is the fork's
pid, which leads a process group, and later its exit status.
"""

import json
import multiprocessing
import os
import sys

import torch
import torch._dynamo

import scenes


def play(name, env, folder):
    os.setsid()
    os.environ.update(env)
    os.chdir(folder)
    for descriptor, file in (1, "stdout"), (2, "stderr"):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    torch.manual_seed(0)
    getattr(scenes, name)()


for line in sys.stdin:
    fork = multiprocessing.get_context("fork").Process(target=play, args=json.loads(line))
    fork.start()
    print(fork.pid, flush=True)
    fork.join()
    print(fork.exitcode, flush=True)
