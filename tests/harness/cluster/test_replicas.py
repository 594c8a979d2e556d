"""The coordinator's side, with scripted actors in place of Ray's, for faults that are hard to cause."""

import sys
import threading
from importlib.metadata import version
from pathlib import Path

import pytest

from sealbench.base.errors import Cancelled
from sealbench.base.faults import fault
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.inspection import Observation
from sealbench.records.provenance import Hardware, ModelFacts, ServerFacts, Session
from sealbench.run.cluster import replicas as module
from sealbench.run.cluster.agreement import Agreement
from sealbench.run.cluster.connection import Lost, Place
from sealbench.run.cluster.node import Report
from sealbench.run.control import in_background
from sealbench_profiles import Machine, Settings
from tests.support.processes import wait_for

HASH = "a" * 64
MACHINE = Machine(system="", architecture="", cpu="", cores=1, memory_mib=1, cards=[])


def loaded(sha256=HASH, build="b1", words=True, variables=None, **settings):
    server = ServerFacts(
        managed=True,
        settings=Settings(**settings),
        concurrency=Settings(**settings).slots,
        observed=Observation(build=build),
        ggml_variables=variables or {},
    )
    model, hardware = ModelFacts(label="m", sha256=sha256), Hardware(harness=MACHINE)
    return Report(None, Session(attempt=1, hardware=hardware, model=model, server=server), words)


class ScriptedActor:
    def __init__(self, name, report):
        self.name, self.report, self.release = name, report, version("sealbench")
        self.gone, self.fault, self.asked = False, None, 0
        self.may_answer = threading.Event()
        self.may_answer.set()

    def call(self, method, *arguments, seconds=None):
        if self.gone:
            raise Lost
        if method == "chat":
            self.asked += 1
            self.may_answer.wait()
        return {
            "identify": (self.release, Place(self.name, "host")),
            "serve": self.report,
            "chat": Exchange(at="", seconds=0, status=200),
            "look_up": self.name,
            "check": self.fault,
        }.get(method, True)

    def kill(self):
        self.gone = True


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(module, "POLL_SECONDS", 0.01)
    sets = []

    def started(*reports, before=lambda *actors: None):
        actors = [ScriptedActor(f"r{number}", report) for number, report in enumerate(reports)]
        before(*actors)
        sets.append(
            module.ReplicaSet(actors, lambda a: a.call("serve"), Agreement(HASH, None), print)
        )
        sets[-1].start()
        return sets[-1], actors

    yield started
    for each in sets:
        each.stop()


def answering(replicas):
    return {replicas.chat({}, 1).replica for _ in range(6)}


@pytest.mark.parametrize(
    ("odd", "evidence"),
    [
        (loaded(sha256="b" * 64), "its model has SHA256 bbb"),
        (loaded(build="b2"), "another build"),
        (loaded(cache_type="q4_0"), "another cache_type"),
        (loaded(variables={"GGML_CUDA_FORCE_MMQ": "1"}), "another set of GGML variables"),
        (loaded(words=False), "writes no words"),
        (Report(fault("out_of_memory", "too large")), "too large"),
    ],
)
def test_the_odd_one_out_never_answers_even_if_it_is_first(start, odd, evidence):
    replicas, _ = start(odd, loaded(), loaded())
    (refused,) = replicas.in_state("refused")
    assert evidence in refused.report.failed.evidence
    assert answering(replicas) == set(replicas.facts) == {"r1", "r2"}


def test_another_release_is_left_out(start):
    replicas, _ = start(loaded(), loaded(), before=lambda one, _: setattr(one, "release", "0.1"))
    assert "it has sealbench 0.1" in replicas.replicas[0].report.failed.evidence
    assert answering(replicas) == {"r1"}


def test_replicas_may_place_the_model_differently_and_each_gets_only_what_it_has_slots_for(start):
    replicas, actors = start(loaded(gpu_layers=9, slots=3), loaded(gpu_layers=0, threads=2))
    for actor in actors:
        actor.may_answer.clear()
    asking = [in_background(lambda: replicas.chat({}, 1)) for _ in range(6)]
    wait_for(lambda: sum(actor.asked for actor in actors) >= 4)
    assert (replicas.slots, [actor.asked for actor in actors]) == (4, [3, 1])
    for actor in actors:
        actor.may_answer.set()
    assert [each.result().status for each in asking] == [200] * 6


def test_one_that_comes_back_different_is_left_out(start):
    replicas, (_, second) = start(loaded(), loaded())
    second.gone = True
    wait_for(lambda: replicas.slots == 1)
    assert [replicas.look_up("/props") for _ in range(2)] == ["r0", "r0"]
    second.report, second.gone = loaded(build="b2"), False
    wait_for(lambda: replicas.in_state("refused"))
    assert answering(replicas) == {"r0"}


def test_a_request_waits_out_an_outage_but_not_for_ever(start, monkeypatch):
    replicas, (only,) = start(loaded())
    only.gone = True
    wait_for(lambda: replicas.slots == 0)
    waiting = in_background(lambda: replicas.chat({}, 1))
    only.gone = False
    assert waiting.result().status == 200

    monkeypatch.setattr(module, "OUTAGE_SECONDS", 0)
    only.gone = True
    wait_for(lambda: replicas.slots == 0)
    assert replicas.chat({}, 1).error == "the cluster has no replica left"
    replicas.stop()
    with pytest.raises(Cancelled):
        replicas.chat({}, 1)


def test_a_replica_that_ray_cannot_place_yet_joins_later(start, monkeypatch):
    monkeypatch.setattr(module, "PLACE_SECONDS", 0)
    replicas, (_, late) = start(loaded(), loaded(), before=lambda _, late: late.kill())
    assert answering(replicas) == {"r0"}
    late.gone = False
    wait_for(lambda: replicas.slots == 2)
    assert answering(replicas) == {"r0", "r1"}


def test_the_check_in_mid_run_reaches_every_replica(start):
    replicas, actors = start(loaded(), loaded(), loaded())
    assert replicas.check() is None
    actors[2].fault = fault("went_bad", "no words")
    assert replicas.check().evidence == "replica r2: no words"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cluster", "ray://head:10001"], "HOST:PORT, auto or local"),
        (["--cluster", "head:99999"], "HOST:PORT, auto or local"),
        (["--cluster", ""], "HOST:PORT, auto or local"),
        (["--cluster", "auto"], "needs Ray"),
        (["--replicas", 2], "goes with --cluster"),
        (["--cluster", "auto", "--replicas", 0], "replicas"),
    ],
)
def test_bad_options_are_refused(sealbench, toy, prompts, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "ray", None)
    ran = sealbench("run", "--gguf", toy(), "--prompts", prompts(), "--out", "out", *options)
    assert (ran.code, Path("out").exists()) == (2, False)
    assert message in ran.stderr


def test_an_endpoint_has_no_use_for_a_cluster(run_scripted, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "not for --endpoint" in run_scripted("--cluster", "auto").stderr
