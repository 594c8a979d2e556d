import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import bags

pytestmark = pytest.mark.slow

KEPT = Path(__file__).parents[1] / "fixtures/format-1.zip"


def make_key(name):
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name]
    subprocess.run(command, check=True)
    return Path(f"{name}.pub").read_text()


@pytest.fixture
def signed(sealbench):
    """run.zip and its signature by `key`, which `signers` allows."""
    shutil.copy(KEPT, "run.zip")
    Path("signers").write_text(f"# the lab\nlab@example.org {make_key('key')}")
    ran = sealbench("sign", "run.zip", "--key", "key")
    assert (ran.code, ran.json["signature"]) == (0, "run.sig")
    return ran.json


@pytest.fixture
def verify(sealbench):
    return lambda *more, bundle="run.zip": sealbench(
        "verify", bundle, "--allowed-signers", "signers", *more
    )


def test_one_signature_serves_the_zip_the_folder_and_plain_ssh_keygen(signed, verify):
    assert Path("run.zip").read_bytes() == KEPT.read_bytes()
    bags.unpack("run.zip", "unpacked").rename("run")
    for bundle in ("run.zip", "run", "run/"):
        ran = verify(bundle=bundle)
        assert ran.json["signer"] == {"principal": "lab@example.org", "key": signed["key"]}
    documented = "ssh-keygen -Y verify -f signers -I lab@example.org -n sealbench-bundle -s run.sig"
    subprocess.run(f"{documented} < run/tagmanifest-sha256.txt", shell=True, check=True)


def test_no_signer_is_claimed_unless_one_was_checked(signed, sealbench):
    assert sealbench("verify", "run.zip").json["signer"] is None
    assert "is not checked" in sealbench("verify", "run.zip", as_json=False).stdout
    assert sealbench("verify", "run.zip", "--signature", "run.sig").code == 2


def sealed_anew():
    bags.reseal(bags.payload("run.zip") | {"run.log": b""}, "run.zip")


def signed_for_git():
    bags.unpack("run.zip", "unpacked").rename("run")
    command = "ssh-keygen -Y sign -f key -n git < run/tagmanifest-sha256.txt > run.sig"
    subprocess.run(command, shell=True, check=True)


def allow(option):
    Path("signers").write_text(f"lab {option} {Path('key.pub').read_text()}")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (sealed_anew, "does not sign this bundle"),
        (signed_for_git, "does not sign this bundle"),
        (lambda: Path("run.sig").unlink(), "no signature at run.sig"),
        (lambda: Path("run.sig").write_text("trust me"), "not an SSH signature"),
        (lambda: Path("signers").write_text(f"other {make_key('other')}"), "does not allow"),
        (lambda: allow('namespaces="git"'), "does not allow"),
        (lambda: allow('valid-before="20000101"'), "does not allow"),
    ],
)
def test_what_no_allowed_signer_signed_fails(signed, verify, change, words):
    change()
    ran = verify()
    assert (ran.code, ran.json["status"]) == (1, "failed")
    assert words in ran.json["error"]


def test_a_public_key_alone_is_no_list_of_signers(signed, verify):
    shutil.copy("key.pub", "signers")
    ran = verify()
    assert (ran.code, "lists no signer" in ran.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_both_files_as_windows_saves_them(signed, verify, encoding):
    for path in (Path("signers"), Path("run.sig")):
        path.write_text(f"\n{path.read_text()}\n", encoding=encoding, newline="\r\n")
    assert verify().json["signer"]["key"] == signed["key"]


def test_signing_harms_no_other_file(signed, sealbench, verify):
    Path("signers").write_text(f"second {make_key('second')}")
    bag = bags.unpack("run.zip", "unpacked")
    for bundle, target in [("run.zip", "run.sig"), ("run.zip", "key"), (bag, bag / "x.sig")]:
        assert sealbench("sign", bundle, "--key", "second", "--signature", target).code == 2
    assert sealbench("sign", "run.zip", "--key", "key").code == 0
    assert sealbench("sign", bag, "--key", "second", "--signature", "second.sig").code == 0
    assert verify("--signature", "second.sig").json["signer"]["principal"] == "second"


def test_a_broken_seal_is_not_signed(sealbench):
    make_key("key")
    bag = bags.unpack(KEPT, "unpacked")
    (bag / "data/run.log").write_text("")
    assert sealbench("sign", bag, "--key", "key").code == 1
    assert not list(Path().rglob("*.sig"))


@pytest.mark.parametrize("key", ["absent", "public.pub", "open"])
def test_a_bad_key_is_found_before_anything_is_asked(run_scripted, endpoint, key, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    Path("public.pub").write_text(make_key("open"))
    Path("open").chmod(0o644)
    ran = run_scripted("--sign", key)
    assert (ran.code, key in ran.json["error"]) == (2, True)
    assert not endpoint.requests
    assert not Path("out").exists()


def test_run_resume_and_score_sign_what_they_seal(signed, run_scripted, sealbench):
    assert run_scripted("--sign", "key", "--until", "single").json["signature"] is None
    runs = [
        sealbench("resume", "out", "--sign", "key"),
        run_scripted("--sign", "key", out="second"),
        sealbench("score", "out/full/responses.json", "--out", "third", "--sign", "key"),
    ]
    for ran in runs:
        again = sealbench("reproduce", ran.json["bundle"], "--allowed-signers", "signers")
        assert (again.code, again.json["signer"]["key"]) == (0, signed["key"])
    shutil.copy(runs[1].json["signature"], runs[0].json["signature"])
    assert sealbench("reproduce", "out/out.zip", "--allowed-signers", "signers").code == 1


def test_a_key_lost_during_the_run_costs_only_the_signature(run_scripted, endpoint, sealbench):
    make_key("key")
    endpoint.on_case = lambda *_: Path("key").unlink(missing_ok=True) or '{"answer": "1"}'
    ran = run_scripted("--sign", "key")
    assert (ran.code, "sealed, but not signed" in ran.json["error"]) == (2, True)
    assert sealbench("verify", "out/out.zip").code == 0


def test_a_key_with_a_passphrase_signs_only_through_the_agent(signed):
    """With no terminal to ask at, it fails and does not wait."""
    sign = f"{sys.executable} -m sealbench_tui sign run.zip --key"

    def exit_code(*command):
        return subprocess.run(command, stdin=subprocess.PIPE, start_new_session=True).returncode

    shutil.copy("key", "unlocked")
    assert exit_code("ssh-keygen", "-p", "-a", "1", "-N", "a passphrase", "-f", "key") == 0
    Path("run.sig").unlink()
    assert exit_code("env", "SSH_ASKPASS_REQUIRE=never", *sign.split(), "key") == 2
    assert exit_code("ssh-agent", "sh", "-c", f"ssh-add unlocked && {sign} key.pub") == 0
    assert Path("run.sig").exists()
