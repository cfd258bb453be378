"""Hosts made of namespaces. Their network is a bridge in the head's, with no way out."""

import os
import signal
import uuid
from pathlib import Path

import pytest
from support import TELEM, need, run, wait_until

ADDRESSES = {"head": "10.0.0.1", "node1": "10.0.0.2", "node2": "10.0.0.3"}
DAY_S = 86_400
SEARCH_PATH = f"{TELEM.parent}:{os.environ['PATH']}"
# Each node has processes and an uptime of its own too. The head must be able to enter them.
HEAD_SPACES = ["--net", "--uts", "--ipc", "--mount"]
NODE_SPACES = [*HEAD_SPACES, "--pid", "--time"]


def write_system_files(folder):
    """What the hosts have in place of this machine's. The folder is root's home."""
    names = {"localhost": "127.0.0.1", **ADDRESSES}
    files = {
        "hosts": "".join(f"{address} {name}\n" for name, address in names.items()),
        "nsswitch.conf": "hosts: files\npasswd: files\nshadow: files\ngroup: files\n",
        "passwd": f"root:x:0:0::{folder}:/bin/sh\nsshd:x:65534:65534::/run/sshd:/bin/false\n",
        "shadow": "root:*:::::::\n",
    }
    (folder / "etc").mkdir()
    for name, text in files.items():
        (folder / "etc" / name).write_text(text)


class Host:
    def __init__(self, spawn, folder, name, days_up=0):
        self.name = name
        self.spawn_outside = spawn
        self.folder = folder
        boot_id = folder / f"{name}.boot_id"
        boot_id.write_text(f"{uuid.uuid4()}\n")
        spaces = NODE_SPACES if days_up else HEAD_SPACES
        options = [f"--monotonic={days_up * DAY_S}", f"--boottime={days_up * DAY_S}",
                   "--mount-proc"] if days_up else []
        self.keeper = spawn(need("unshare"), *spaces, *options, "--kill-child", "sh", "-ec", f"""
            echo {name} > /proc/sys/kernel/hostname
            mount -t tmpfs tmpfs /dev/shm
            mount -t tmpfs tmpfs /sys/fs/cgroup
            mount -t tmpfs tmpfs /run
            for file in etc/*; do mount --bind $file /$file; done
            mount --bind {boot_id.name} /proc/sys/kernel/random/boot_id
            ip link set lo up
            echo ready
            sleep infinity & wait""", cwd=folder)
        if self.keeper.stdout.readline() != "ready\n":
            pytest.skip(f"making hosts needs root: {self.keeper.stderr.read()}")
        self.pid = int(Path(f"/proc/{self.keeper.pid}/task/{self.keeper.pid}/children").read_text())
        self.enter = [need("nsenter"), f"--target={self.pid}", *spaces, f"--wdns={folder}",
                      "env", "-u", "TELEM_DIR", f"PATH={SEARCH_PATH}"]

    def run(self, *command, **options):
        return run(*self.enter, *command, **options)

    def spawn(self, *command, **options):
        return self.spawn_outside(*self.enter, *command, **options)

    def start_daemon(self, *command):
        with (self.folder / f"{self.name}.{Path(command[0]).name}.log").open("w") as log:
            return self.spawn(*command, stdout=log, stderr=log)

    def await_port(self, port):
        wait_until(lambda: f":{port} " in self.run("ss", "-Hltn").stdout,
                   f"port {port} of {self.name}", timeout=90)

    def kill(self):
        """All its processes end with its first."""
        os.kill(self.pid, signal.SIGKILL)
        self.keeper.wait()


class Cluster:
    def __init__(self, spawn, folder):
        need("ip")
        self.folder = folder
        write_system_files(folder)
        self.head = Host(spawn, folder, "head")
        self.nodes = [Host(spawn, folder, "node1", 1), Host(spawn, folder, "node2", 10)]
        self.head.run("ip", "link", "add", "eth0", "type", "bridge")
        for node in self.nodes:
            self.head.run("ip", "link", "add", node.name, "up", "master", "eth0", "type", "veth",
                          "peer", "name", "eth0", "netns", node.pid)
        for host in self.head, *self.nodes:
            host.run("ip", "address", "add", f"{ADDRESSES[host.name]}/24", "dev", "eth0")
            host.run("ip", "link", "set", "eth0", "up")

    def start_sshd(self):
        """Then a plain `ssh node1 COMMAND` works on the head."""
        keys = self.folder / ".ssh"
        keys.mkdir()
        run(need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", keys / "id_ed25519")
        public_key = (keys / "id_ed25519.pub").read_text()
        (keys / "known_hosts").write_text(f"node1,node2 {public_key}")
        (keys / "authorized_keys").write_text(public_key)
        (keys / "sshd_config").write_text(f"""
            HostKey {keys}/id_ed25519
            PasswordAuthentication no
            StrictModes no
            SetEnv PATH={SEARCH_PATH}
            """)
        for node in self.nodes:
            node.run("mkdir", "/run/sshd")
            node.start_daemon(need("sshd"), "-D", "-e", "-f", keys / "sshd_config")
            node.await_port(22)
