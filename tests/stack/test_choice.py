"""Which sandbox is chosen, and what doctor says of Docker and the card. None needs an engine."""

import os
import re
import socket
import tomllib
from pathlib import Path

import pytest
import yaml

from sealbench.base.errors import InputError, SandboxError
from sealbench.doctor import stack_gpu_finding
from sealbench.verifier import engine, open_verifier
from sealbench_profiles import Gpu, SetupError, own_server, pinned_server

ROOT = Path(__file__).parents[2]
CARD = Gpu(name="A card", memory_mib=8188, driver="580.65.06")


@pytest.fixture
def stopped_engine(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "unix://no-engine.sock")
    monkeypatch.delenv("DOCKER_TLS_VERIFY", raising=False)


@pytest.mark.usefixtures("stopped_engine")
def test_without_an_engine_bubblewrap_is_the_default_but_no_substitute(monkeypatch):
    monkeypatch.delenv("SEALBENCH_SANDBOX")
    assert open_verifier().sandbox.describe().startswith("bubblewrap")
    monkeypatch.setenv("SEALBENCH_SANDBOX", "Docker")
    with pytest.raises(engine.NoEngine, match="systemctl start docker"):
        open_verifier()
    monkeypatch.setenv("SEALBENCH_SANDBOX", "none")
    with pytest.raises(InputError, match="auto, docker, bubblewrap"):
        open_verifier()


def test_an_engine_that_this_user_may_not_use(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, os.strerror(13))  # root, who runs CI, is never refused

    monkeypatch.setenv("DOCKER_HOST", "unix://no-engine.sock")
    monkeypatch.setattr(socket.socket, "connect", refuse)
    with pytest.raises(engine.NoEngine, match="usermod -aG docker"):
        engine.connect()


@pytest.mark.filterwarnings("ignore:docker-credential")
@pytest.mark.parametrize(
    "config", ['{"credsStore": "absent"}', '{"credHelpers": {"registry.invalid": "absent"}}']
)
def test_a_missing_credential_helper_is_a_failed_build(tmp_path, monkeypatch, config):
    from docker import DockerClient

    (tmp_path / "config.json").write_text(config)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    client = DockerClient("unix://no-engine.sock", version="1.41")
    monkeypatch.setattr(client.api, "networks", list)
    with pytest.raises(SandboxError, match="docker-credential-absent"):
        engine.build_image(client)


@pytest.mark.parametrize(
    ("driver", "name", "toolkit", "fix"),
    [
        ("580.65.06", "Docker", True, None),
        ("580.65.06", "Docker", False, "NVIDIA Container Toolkit"),
        ("550.120", "Docker", True, "580 or later"),
        ("580.65.06", "Podman", True, "nvidia.com/gpu=all"),
    ],
)
def test_f23_f24_what_keeps_the_card_from_the_stack(driver, name, toolkit, fix):
    cards = [CARD.model_copy(update={"driver": driver})]
    found = stack_gpu_finding(cards, engine.Engine(name, "28.0", toolkit))
    assert fix in found.fix if fix else found.state == "ok"


def test_a_server_built_elsewhere_is_recorded_as_it_was_built(tmp_path, monkeypatch):
    monkeypatch.setenv("SEALBENCH_SERVER_BUILD", str(tmp_path))
    with pytest.raises(SetupError, match="Unset it"):
        pinned_server()
    (tmp_path / "bin").mkdir()
    for name, text in {
        "bin/llama-server": "",
        "package": "p==1\n",
        "cmake-arguments": "-DA -DB\n",
    }.items():
        (tmp_path / name).write_text(text)
    assert (pinned_server().package, pinned_server().cmake_arguments) == ("p==1", ("-DA", "-DB"))


def test_the_stack_takes_no_server_of_the_users_own(monkeypatch):
    monkeypatch.setenv("SEALBENCH_SERVER_CHANNEL", "sockets")
    with pytest.raises(SetupError, match="--endpoint"):
        own_server(Path("/bin/true"))


def test_the_stacks_pins_are_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    files = "".join(path.read_text() for path in ROOT.glob("compose*.yaml"))
    assert re.findall(r"image: .*?([\d.]+)}?$", files, re.MULTILINE) == [version] * 4


def test_the_gpu_server_reserves_a_card_and_the_verifier_has_no_host_mount():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    (device,) = services["server"]["deploy"]["resources"]["reservations"]["devices"]
    assert (device["driver"], device["capabilities"]) == ("nvidia", ["gpu"])
    assert services["verifier"]["volumes"] == ["verifier-sockets:/run/private/sockets"]
