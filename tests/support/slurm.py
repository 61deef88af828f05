"""A real Slurm cluster on this machine: a login node and two compute nodes, each in a network namespace of its own."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import anyio

from cuda_dap.system.children import end_family
from support.client import eventually

ADDRESSES = {"login": "10.77.0.1", "node1": "10.77.0.2", "node2": "10.77.0.3"}
CAN_RUN = os.geteuid() == 0 and all(map(shutil.which, ("slurmctld", "slurmd", "srun", "munged", "ip", "unshare")))

_CONFIGURATION = """
ClusterName=test
SlurmctldHost=login(10.77.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MpiDefault=none
ReturnToService=2
NodeName=node1 NodeAddr=10.77.0.2 CPUs=4
NodeName=node2 NodeAddr=10.77.0.3 CPUs=4
PartitionName=all Nodes=node1,node2 Default=YES
"""


def _ip(*words):
    subprocess.run(["ip", *words], check=True)


def _namespace(host):
    return f"cuda-dap-{os.getpid()}-{host}"


def _on(host):
    """The words before a command that runs on a node, under that node's name."""
    return ["ip", "netns", "exec", _namespace(host), "unshare", "--uts", "sh", "-c", f'hostname {host}; exec "$@"', "-"]


def _connect_nodes(stack):
    for host in ADDRESSES:
        _ip("netns", "add", _namespace(host))
        stack.callback(_ip, "netns", "delete", _namespace(host))
        _ip("-n", _namespace(host), "link", "set", "lo", "up")
    login = ["-n", _namespace("login")]
    _ip(*login, "link", "add", "cluster", "type", "bridge")
    for host in ("node1", "node2"):
        _ip(*login, "link", "add", host, "type", "veth", "peer", "name", "cluster", "netns", _namespace(host))
        _ip(*login, "link", "set", host, "master", "cluster", "up")
    for host, address in ADDRESSES.items():
        _ip("-n", _namespace(host), "address", "add", f"{address}/24", "dev", "cluster")
        _ip("-n", _namespace(host), "link", "set", "cluster", "up")


@contextmanager
def cluster(folder):
    """Yields the words before a command that runs on the login node."""
    (folder / "slurm.conf").write_text(_CONFIGURATION.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "munge.key").write_bytes(os.urandom(64))
    (folder / "munge.key").chmod(0o600)
    configured = ["env", f"SLURM_CONF={folder}/slurm.conf"]
    with ExitStack() as stack:

        def start(name, *command):
            log = stack.enter_context(open(folder / f"{name}.log", "w"))
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
            stack.callback(anyio.run, end_family, process)

        _connect_nodes(stack)
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munge", "munged", "--foreground", "--force", *(f"--{o}={folder}/munge.{f}" for o, f in files.items()))
        eventually((folder / "munge.socket").exists)
        start("controller", *_on("login"), *configured, "slurmctld", "-D")
        for host in ("node1", "node2"):
            start(host, *_on(host), *configured, "slurmd", "-D")
        login = [*_on("login"), *configured]
        idle = [*login, "sinfo", "--noheader", "--states=idle", "--format=%D"]
        eventually(lambda: subprocess.run(idle, capture_output=True, text=True).stdout.strip() == "2", 60)
        yield login
