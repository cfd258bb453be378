"""Each starts `program` as four ranks, two on each node, with `telem run` in front of it."""

import os
import signal

import pytest
from support import need, wait_until


class Launcher:
    children = ()

    def __init__(self, cluster):
        self.cluster = cluster

    def cancel(self):
        for child in self.children:
            child.terminate()

    def finish(self):
        """The exit statuses, and all that was printed."""
        said = "".join("".join(child.communicate(timeout=180)) for child in self.children)
        return {child.returncode for child in self.children}, said


class Mpirun(Launcher):
    """One telem a task."""
    COPY_COUNT = 4

    def start(self, telem, program):
        self.cluster.start_sshd()
        self.children = [self.cluster.head.spawn(
            need("mpirun.openmpi"), "--allow-run-as-root", "--host", "node1:2,node2:2",
            "--bind-to", "none", *telem, *program)]


class Torchrun(Launcher):
    """One telem a host, as under ssh."""
    COPY_COUNT = 2

    def start(self, telem, program):
        self.children = [node.spawn(*telem, *torchrun("--node-rank", number), *program)
                         for number, node in enumerate(self.cluster.nodes)]

    def cancel(self):
        for child in self.children:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGTERM)


def torch_python():
    return os.environ.get("TEST_TORCH_PYTHON") or pytest.skip("TEST_TORCH_PYTHON is not set")


def torchrun(*options):
    return [torch_python(), "-m", "torch.distributed.run", "--nnodes", 2, "--nproc-per-node", 2,
            "--master-addr", "node1", *options, "--no-python"]


class Srun(Launcher):
    """One telem a task."""
    COPY_COUNT = 4

    def __init__(self, cluster):
        super().__init__(cluster)
        folder, head = cluster.folder, cluster.head
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost=head
            SlurmUser=root
            AuthInfo=socket={folder}/munge
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            KillOnBadExit=1
            MpiDefault=none
            MailProg=/bin/true
            SlurmdParameters=config_overrides
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool-%n
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd-%n.pid
            NodeName=node[1-2] CPUs=2
            PartitionName=all Nodes=ALL Default=YES
            """)
        self.env = ["env", f"SLURM_CONF={folder}/slurm.conf"]
        head.start_daemon(need("munged"), "--foreground", "--force", f"--socket={folder}/munge",
                          f"--key-file={folder}/munge.key", f"--pid-file={folder}/munged.pid",
                          f"--seed-file={folder}/munged.seed")
        wait_until((folder / "munge").exists, "munged")
        configuration = ["-D", "-f", folder / "slurm.conf"]
        head.start_daemon(need("slurmctld-wlm"), *configuration)
        head.await_port(6817)
        for node in cluster.nodes:
            node.start_daemon(need("slurmd-wlm"), *configuration, "-d", need("slurmstepd-wlm"))
        wait_until(lambda: head.run(*self.env, need("sinfo"), "-h", "-o", "%D %t").stdout
                   == "2 idle\n", "both nodes", timeout=90)

    def srun(self, *arguments):
        self.children = [self.cluster.head.spawn(*self.env, need("srun"), "--nodes=2", *arguments)]

    def start(self, telem, program):
        self.srun("--ntasks-per-node=2", *telem, *program)

    def cancel(self):
        self.cluster.head.run(*self.env, need("scancel"), "--user=root")


class SrunTorchrun(Srun):
    """One telem a host."""
    COPY_COUNT = 2

    def start(self, telem, program):
        rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "node1"]
        self.srun("--ntasks-per-node=1", *telem, *torchrun(*rendezvous), *program)
