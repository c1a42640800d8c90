"""A real sshd and a real Slurm that listen on loopback only, with their files in one folder."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from testwheels.toolchain import shared_library

# Slurm's settings can bind only to the address of the host's name, and srun ignores them.
_BIND_TO_LOOPBACK = """
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t size) {
    if (address->sa_family != AF_INET) return syscall(SYS_bind, socket, address, size);
    struct sockaddr_in local = *(const struct sockaddr_in *)address;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &local, sizeof local);
}
"""


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"install Debian's package for `{name}`"
    return found


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def listening_on(port):
    """The addresses that listen on a port, as /proc writes them."""
    tables = [path for path in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if path.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    return {row[1][:-5] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")}


@contextmanager
def daemon(command, log, port=None, **options):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        if port:
            wait_until(lambda: listening_on(port) or process.poll() is not None, command[0])
            assert listening_on(port) == {"0100007F"}, log.read_text()
        yield
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def sshd(folder):
    """Yields a client configuration in which every host name leads to loopback.

    `refused` has a closed port, `mute` one that never speaks, and `locked` the wrong key.
    """
    for key in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Its path is compiled in.
    (folder / "banner").write_text('Warning: {"authorised": use only}\n')
    (folder / "known").write_text("cluster " + (folder / "host.pub").read_text())
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port, closed = free_ports(2)
        (folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{port}
            HostKey {folder}/host
            AuthorizedKeysFile {folder}/user.pub
            Banner {folder}/banner
            PidFile none
            StrictModes no
            UsePAM no
            MaxStartups 64
            SetEnv HOME={folder}
        """)
        (folder / "ssh_config").write_text(f"""
            Host refused
                Port {closed}
            Host mute
                Port {mute.getsockname()[1]}
            Host locked
                IdentityFile {folder}/stranger
            Host * !locked
                IdentityFile {folder}/user
            Host *
                HostName 127.0.0.1
                Port {port}
                HostKeyAlias cluster
                UserKnownHostsFile {folder}/known
                IdentityAgent none
                KexAlgorithms curve25519-sha256
        """)
        command = [program("sshd"), "-De", "-f", folder / "sshd_config"]
        with daemon(command, folder / "sshd.log", port):
            yield folder / "ssh_config"


@contextmanager
def slurm(folder):
    """Yields the environment for its clients. `cpu1` and `gpu[1-2]` run, and `dead1` is down."""
    controller, closed, *ports = free_ports(5)
    nodes = dict(zip(("cpu1", "gpu1", "gpu2"), ports, strict=True))
    user, host = getpass.getuser(), socket.gethostname().partition(".")[0]
    (folder / "loopback.so").write_bytes(
        shared_library("bind.c", files={"bind.c": _BIND_TO_LOOPBACK})
    )
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    place = "NodeAddr=127.0.0.1 CPUs=2"
    lines = [
        f"ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={controller}",
        f"SlurmUser={user}\nSlurmdUser={user}\nAuthInfo=socket={folder}/munge",
        f"StateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/%n",
        f"SlurmctldPidFile={folder}/controller.pid\nSlurmdPidFile={folder}/%n.pid",
        "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none",
        "SelectType=select/cons_tres\nSlurmdParameters=config_overrides\nMailProg=/bin/true",
        *(f"NodeName={name} {place} Port={port}" for name, port in nodes.items()),
        f"NodeName=dead1 {place} Port={closed} State=DOWN",
        "PartitionName=batch Nodes=cpu1,dead1 Default=YES",
        "PartitionName=gpu Nodes=gpu[1-2]",
        "PartitionName=all Nodes=ALL",
    ]
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
    variables = {"SLURM_CONF": f"{folder}/slurm.conf", "LD_PRELOAD": f"{folder}/loopback.so"}
    env = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_")} | variables
    with ExitStack() as stack:
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("pid", "seed")]
        munged = [program("munged"), "-Ff", f"--socket={folder}/munge", f"--key-file={folder}/key"]
        stack.enter_context(daemon([*munged, *files], folder / "munged.log"))
        wait_until((folder / "munge").exists, "munged")
        command = [program("slurmctld"), "-D"]
        stack.enter_context(daemon(command, folder / "controller.log", controller, env=env))
        for name, port in nodes.items():
            (folder / name).mkdir()
            command = [program("slurmd"), "-D", "-N", name]
            stack.enter_context(daemon(command, folder / f"{name}.log", port, env=env))
        idle = ["sinfo", "-hN", "-pall", "-o%T"]
        wait_until(
            lambda: subprocess.check_output(idle, env=env).split().count(b"idle") == len(nodes),
            "the nodes to register",
        )
        yield env
