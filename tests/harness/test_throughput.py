"""How many requests go at once, and in what order."""

import itertools
import json
import threading
import time
from contextlib import ExitStack, closing
from functools import partial

import pytest

from sealbench import api
from sealbench.base.progress import Progress, ignore_events
from sealbench.endpoint.reply import Reply
from sealbench.endpoint.timeout import AdaptiveTimeout
from sealbench.records.plan import ManagedModel
from sealbench.run.backlog import Backlog, Shape
from sealbench.run.managed import ServerHost
from sealbench.run.slot_client import SlotClient
from sealbench.run.slots import Demand, paying_slots
from sealbench.run.throttle import INSTANT_SECONDS, Throttle
from sealbench.suites.cases import SampleId
from sealbench_profiles import Device, Settings, fit, load_profile, most_slots
from sealbench_tui.progress import Pace
from tests.checks.gpu.device import FREE_MIB, TOTAL_MIB
from tests.checks.gpu.models import MODELS
from tests.server_profiles.test_gpu_check import header_of
from tests.support import bags
from tests.support.endpoint import GOOD, HANG, Http, completion
from tests.support.processes import servers_of, wait_for

pytestmark = pytest.mark.usefixtures("search_for_concurrency")

WAIT = 30


def limits_against(seconds_under, rounds=40):
    """Play rounds of requests against a server whose replies take so long under each load."""
    throttle, limits = Throttle(lambda: None), []
    for _ in range(rounds):
        with ExitStack() as stack:
            lanes = [stack.enter_context(throttle.lane(pytest.fail)) for _ in range(throttle.limit)]
            limits.append(len(lanes))
            for lane in lanes:
                throttle.answered(lane, 100, seconds_under(len(lanes)))
    return limits


@pytest.mark.parametrize("slots", [1, 4, 16, 1000])
def test_concurrency_rises_until_requests_only_queue(slots):
    limits = limits_against(lambda load: max(1, load / slots))
    assert max(set(limits[10:]), key=limits.count) == min(slots, 32)
    assert max(limits) <= 2 * slots


def test_a_server_that_answers_at_once_gets_one_request():
    seconds = itertools.cycle([0.001, 0.001, 0.001, 0.5])  # with a hiccup now and then
    assert set(limits_against(lambda load: next(seconds))) == {1}


def test_a_slow_endpoint_gets_more_requests_and_the_result_says_so(endpoint, run_scripted):
    endpoint.on_case = lambda *_: time.sleep(2 * INSTANT_SECONDS) or GOOD
    bundle = run_scripted(cases=12).json["bundle"]
    tries = (row["tries"][-1] for row in bags.read(bundle, "cases.jsonl"))
    assert max(each.get("concurrency", 1) for each in tries) > 1
    assert "as many as paid" in bags.payload(bundle)["report.html"].decode()


def test_many_refusals_of_one_moment_halve_the_limit_once():
    throttle = Throttle(lambda: 16)
    with ExitStack() as stack:
        for lane in [stack.enter_context(throttle.lane(pytest.fail)) for _ in range(16)][::-1]:
            throttle.strained(lane)
    assert throttle.limit == 8


def test_far_more_requests_than_a_limit_allows_leave_no_case_pending(endpoint, run_scripted):
    room, crowded = threading.Semaphore(4), threading.Event()

    def on_case(number, request):
        if not room.acquire(blocking=False):
            crowded.set()
            return Http(429, {"error": "slow down"}, {"Retry-After": "0"})
        crowded.wait(WAIT)
        room.release()
        return GOOD

    endpoint.on_case = on_case
    ran = run_scripted("--concurrency", 64, "--tries", 1, cases=40)
    assert (ran.code, ran.json["counts"]["clean"]) == (0, 40) and crowded.is_set()


def test_the_slots_that_an_endpoint_reveals_are_full_from_the_first_gate_on(endpoint, run_scripted):
    endpoint.pose_as_llama_server(total_slots=4)
    together = threading.Barrier(4)
    endpoint.on_case = lambda number, request: (together.wait(WAIT), GOOD)[1]
    ran = run_scripted(cases=12)
    assert (ran.code, ran.json["load"], sorted(endpoint.asked)) == (0, 4, list(range(12)))
    assert "4 requests at once" in bags.payload(ran.json["bundle"])["report.html"].decode()


def test_a_gate_that_fails_stops_the_asking_ahead(endpoint, run_scripted):
    endpoint.on_case = lambda number, request: completion("")
    ran = run_scripted("--concurrency", 4, cases=60)
    assert ran.stop[:2] == ("single", "final_content") and len(endpoint.asked) <= 4


@pytest.mark.parametrize(("until", "asked"), [("single", 1), ("subset", 10)])
def test_nothing_is_asked_past_the_last_gate(endpoint, run_scripted, until, asked):
    assert run_scripted("--concurrency", 16, "--until", until, cases=30).code == 0
    assert len(endpoint.asked) == asked


def test_nothing_is_asked_ahead_of_an_operator(endpoint, prompts):
    asked = []

    class Operator(api.RunControl):
        def decide(self, result, offered):
            asked.append(len(endpoint.asked))

    how = {"concurrency": 8, "control": Operator(), "out": "out"}
    api.run(endpoint=endpoint.url, model="m", prompts=prompts(20), **how)
    assert asked == [0, 1, 10]


@pytest.mark.slow
def test_a_stuck_slot_is_noticed_and_the_others_go_on(endpoint, run_scripted):
    endpoint.pose_as_llama_server(total_slots=3)
    (idle, *_), stuck = endpoint.routes["/slots"], threading.Event()
    endpoint.routes["/slots"] = lambda _: [idle | {"is_processing": stuck.is_set()}, idle, idle]

    def on_case(number, request):
        if number == 7 and not stuck.is_set():
            stuck.set()
            return HANG
        return GOOD

    endpoint.on_case = on_case
    ran = run_scripted("--timeout", 1, cases=20)
    assert "1 of 3 slots stay busy" in ran.stderr and ran.json["counts"]["clean"] >= 19


def test_those_of_one_start_follow_each_other_and_others_fill_the_slots():
    ids = [SampleId(number, 0, number) for number in range(6)]
    backlog = Backlog(ids, {n: Shape(1, start) for n, start in enumerate([7, 7, 7, 8, 8, None])})
    assert [backlog.take().case for _ in range(2)] == [0, 3]
    backlog.follow(ids[3])
    assert backlog.take().case == 4
    backlog.follow(ids[4])
    assert [backlog.take().case for _ in range(len(backlog))] == [5, 1, 2]


def test_long_prompts_go_first(endpoint, run_scripted, prompts):
    file = prompts(20)
    file.write_text(file.read_text().replace("Case 17.", "Case 17." + " Long." * 99))
    endpoint.pose_as_llama_server(total_slots=1)
    run_scripted(file=file, cases=20)
    assert endpoint.asked[10] == 17


def test_the_timeout_follows_the_load():
    timeout = AdaptiveTimeout(None)
    timeout.cap = 1000
    timeout.learn(Reply("", completion_tokens=100, timings={"predicted_ms": 10_000}), 10, load=2)
    assert timeout.seconds == 300
    timeout.at_once = 8
    assert timeout.seconds == 1200
    timeout.fixed_seconds = 250
    assert timeout.most_at_once == 5


@pytest.mark.parametrize(
    ("speeds", "most", "slots"),
    [
        ({1: 13, 2: 14, 4: 19, 8: 18, 16: 24}, 16, 16),
        ({1: 13, 2: 14, 4: 19, 8: 18, 16: 24}, 20, 20),
        ({1: 50, 2: 90, 4: 99, 8: 100}, 8, 4),
        ({1: 50, 2: 49, 4: 45}, 4, 1),
        ({}, 8, 8),
    ],
)
def test_slots_are_added_while_they_pay(speeds, most, slots):
    assert paying_slots(speeds, most) == slots


@pytest.mark.parametrize(("samples", "slots"), [(5, 5), (32, 32), (48, 24), (93, 31), (2000, 32)])
def test_the_last_round_is_as_full_as_the_others(samples, slots):
    assert Demand(None, samples).in_even_rounds(32) == slots
    assert Demand(None, samples).sized(Settings(), lambda s: s.slots, {}).slots == slots


def test_no_time_is_forecast_from_part_of_a_round():
    pace = Pace()
    said = [pace.describe(Progress("Full suite", done, 48, at_once=8)) for done in (10, 11, 18)]
    assert ["left" in each for each in said] == [False, False, True]


def slots_named(client, endpoint, *prompts):
    """Have the prompts in flight together, and give the slot that each request named."""
    waiting, endpoint.requests = list(prompts), []

    def ask_next(_=None):
        if waiting:
            client.chat({"messages": [api.user_says(waiting.pop(0))]}, WAIT)
        return GOOD

    endpoint.on_probe = ask_next
    ask_next()
    return [request.get("id_slot") for request in endpoint.requests]


def test_a_slot_that_timed_out_is_not_named_until_a_restart(endpoint):
    client, endpoint.on_probe = SlotClient(endpoint.url, None, None, slots=2), lambda _: HANG
    assert client.chat({"messages": [api.user_says("Hang")]}, 0.2).timed_out
    wait_for(lambda: endpoint.requests)
    assert slots_named(client, endpoint, "a", "b") == [1, None]
    client.reset()
    assert slots_named(client, endpoint, "a", "b") == [0, 1]


def test_requests_take_the_lowest_slots_and_a_dialogue_returns_to_its_own(endpoint):
    together = partial(slots_named, SlotClient(endpoint.url, None, None, slots=8), endpoint)
    assert together(*(f"Case {letter * 300}" for letter in "abcd")) == [0, 1, 2, 3]
    assert together("Case d", "Case e") == [0, 1]
    assert together(f"Case {'d' * 300}, and a second turn", "Case f") == [3, 0]


@pytest.mark.parametrize("name", MODELS)
def test_more_slots_never_move_a_layer_off_an_8_gb_gpu(name):
    header, settings = header_of(MODELS[name]), load_profile(name).server
    room = [Device("RTX 4060", TOTAL_MIB, FREE_MIB)], 14000
    sized = Demand(None, 100, 400).sized(settings, lambda s: most_slots(header, s, *room), {})
    one, many = (fit(header, each, *room) for each in (settings, sized))
    placing = {"gpu_layers", "cpu_expert_layers"}
    assert one.settings.model_dump(include=placing) == many.settings.model_dump(include=placing)
    # Gemma's sliding windows take as much in a small slot as in a whole one.
    assert (sized.slots > 1, many.shortage) == (name != "gemma-4-26b", None)


def test_a_dialogue_keeps_the_whole_context_and_one_slot_keeps_its_flags():
    assert Demand(None, 9, None).sized(Settings(), lambda s: s.slots, {}).slot_size == 16384
    assert "--no-cache-prompt" in Demand(1, 9, 10).sized(Settings(), pytest.fail, {}).flags()


@pytest.mark.slow
def test_a_managed_server_is_measured_once_and_its_slots_hold_the_longest_prompt(
    sealbench, toy, profile, prompts, monkeypatch, tmp_path, llama_server
):
    monkeypatch.setattr("sealbench.run.slots.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr("psutil.cpu_percent", lambda _: 0)
    # The toy takes a token for each byte, which is far more than the first estimate.
    run = ("run", "--profile", profile(toy()), "--prompts", prompts(8, padding="x" * 3000))
    first = sealbench(*run, "--out", "first")
    monkeypatch.setattr("sealbench.run.slots.Throughput.measure", lambda *_: pytest.fail("again"))
    second = sealbench(*run, "--out", "second")
    server = bags.read(first.json["bundle"], "provenance.json")["server"]
    assert list(server["throughput"]) == ["1", "2", "4", "8"]
    assert 3000 + 4096 < server["observed"]["context"] < 16384
    assert first.json["counts"]["clean"] == second.json["counts"]["clean"] == 8


@pytest.mark.slow
def test_a_slot_that_timed_out_stays_unnamed_in_the_next_gate(toy, profile, tmp_path, llama_server):
    one_slot = load_profile(str(profile(file := toy())))
    model = ManagedModel(profile=one_slot.with_settings(one_slot.server.changed(slots=2)))
    request = {"messages": [api.user_says("Hello")], "verbose": True}
    with closing(ServerHost(tmp_path)) as host:
        backend = host.backend(model, "toy", "model", False, ignore_events)

        def slot_after(step):
            step()
            return json.loads(backend.client.chat(request, WAIT).body)["__verbose"]["id_slot"]

        assert slot_after(backend.start) == 0
        (server := servers_of(file)[0]).suspend()
        assert backend.client.chat(request, 0.2).timed_out
        server.resume()
        assert [slot_after(backend.start), slot_after(backend.restart)] == [1, 0]
