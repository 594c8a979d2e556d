"""A real Ray cluster on one machine. Each node has network and process namespaces of its own.

Ray looks up outside addresses when it starts, so it runs only in these, which have no route out.
They are joined by a bridge inside the head's, and nothing of the host's network is touched.
"""

import importlib.util
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE

import psutil

from sealbench.records.journal import PROBE
from tests.conftest import Ran
from tests.support.processes import wait_for

HEAD = "10.77.0.1"
ADDRESS = f"{HEAD}:6379"
NAMESPACES = ["--net", "--pid", "--mount"]
UNSHARE = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
RAY_START = [sys.executable, "-m", "ray.scripts.scripts", "start", "--disable-usage-stats"]


def what_is_missing():
    if importlib.util.find_spec("ray") is None:
        return "needs Ray: make setup EXTRA=ray"
    if not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
        return "needs iproute2 and util-linux"
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        return "needs the right to make network namespaces, as root has"
    return None


class Machine:
    """A set of namespaces. Killing its first process ends all that runs there, as a power cut does."""

    def __init__(self, number, environment):
        self.number, self.address, self.environment = number, f"10.77.0.{number}", environment
        # Its first process reaps the orphans, and lasts until our end of the pipe closes.
        self._holder = subprocess.Popen(
            [*UNSHARE, "sh", "-c", "echo; read _"], stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
        self._holder.stdout.readline()
        (self._first,) = psutil.Process(self._holder.pid).children()
        self.pid = self._first.pid
        self.run("ip", "link", "set", "lo", "up")

    def launch(self, *command, environment=None, **options):
        enter = ["nsenter", f"--target={self.pid}", *NAMESPACES, f"--wd={Path.cwd()}"]
        variables = self.environment | (environment or {})
        return subprocess.Popen([*enter, *map(str, command)], env=variables, **options)

    def run(self, *command, **options):
        # A file, since Ray's daemons would hold a pipe open.
        with tempfile.TemporaryFile("w+") as output:
            code = self.launch(*command, stdout=output, stderr=output, **options).wait(180)
            output.seek(0)
            assert code == 0, output.read()
            return output.read()

    def processes(self, name):
        alive = self._holder.returncode is None
        found = self._first.children(recursive=True) if alive else []
        return [each for each in found if _named(each, name)]

    def kill(self):
        if self._holder.returncode is None:
            self._first.kill()
            self._holder.communicate()


def _named(process, name):
    try:
        return process.name() == name and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class RayCluster:
    """Starts with the head's machine alone, and no Ray on it."""

    def __init__(self, token=True):
        self._folder = Path(tempfile.mkdtemp(prefix="ray-"))  # short, for Ray's sockets
        self.machines = []
        self.environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()} | {
            "RAY_AUTH_MODE": "token" if token else "disabled",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": str(self._folder),
            "TMPDIR": str(self._folder),
            "RAY_worker_niceness": "0",
            "RAY_prestart_worker_first_driver": "0",
            "RAY_enable_worker_prestart": "0",
            "RAY_health_check_period_ms": "500",
        }
        self.head = self._machine(1)
        self.head.run("ip", "link", "add", "lan", "type", "bridge")
        self._set_address(self.head)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for machine in self.machines:
            machine.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start_head(self, *options):
        self.start_ray(self.head, "--head", "--include-dashboard=false", *options)

    def add_machine(self, number):
        machine, cable = self._machine(number), f"cable{len(self.machines)}"
        ends = [cable, "netns", self.head.pid, "type", "veth", "peer", "lan", "netns", machine.pid]
        subprocess.run(["ip", "link", "add", *map(str, ends)], check=True)
        self.head.run("ip", "link", "set", cable, "master", "lan", "up")
        self._set_address(machine)
        self.head.run("ip", "neighbour", "flush", "all")
        return machine

    def add_node(self, number, *options, **environment):
        machine = self.add_machine(number)
        self.start_ray(machine, f"--address={ADDRESS}", *options, environment=environment)
        return machine

    def start_ray(self, machine, *options, **how):
        small = ["--num-cpus=1", f"--object-store-memory={80 * 1024**2}"]
        machine.run(*RAY_START, f"--node-ip-address={machine.address}", *small, *options, **how)

    def launch(self, *arguments, **options):
        """Starts a command of sealbench's on the head."""
        command = [sys.executable, "-m", "sealbench_tui", *arguments, "--json"]
        return self.head.launch(*command, stdout=PIPE, stderr=PIPE, text=True, **options)

    def sealbench(self, *arguments, **options):
        return finished(self.launch(*arguments, **options))

    def _machine(self, number):
        self.machines.append(Machine(number, self.environment))
        return self.machines[-1]

    def _set_address(self, machine):
        machine.run("ip", "address", "add", f"{machine.address}/24", "dev", "lan")
        machine.run("ip", "link", "set", "lan", "up")


def finished(process):
    stdout, stderr = process.communicate(timeout=600)
    return Ran(process.returncode, stdout, stderr)


def exchanges(folder):
    """The journal's tries at cases, so far."""
    journal = Path(folder, "journal.jsonl")
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    entries = (entry for entry in map(json.loads, lines) if "exchange" in entry)
    return [
        {"key": entry["key"], **entry["exchange"]}
        for entry in entries
        if not entry["key"].startswith(PROBE)
    ]


def wait_for_replies(run, folder, condition):
    def holds():
        assert run.poll() is None, run.communicate()[1]
        return condition([each for each in exchanges(folder) if each["status"] == 200])

    wait_for(holds, 240)
