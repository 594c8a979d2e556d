"""Brings what format 1 stored up to the present format, as it is read."""

from sealbench.base.faults import Role
from sealbench.records.provenance import Provenance, ServerFacts, Session
from sealbench.records.request import RequestFacts, as_recorded
from sealbench.records.sample import Sample
from sealbench.suites.cases import Cases
from sealbench_profiles import RequestSettings

# Of the built-in cases that later revisions have replaced.
FIRST_REVISION_SHA256 = {
    "blueteam": "a1acf234bb271f94db1f0cf45fa7703f399d4440ec55a7529456e9abb8221f04",
    "blueteam-holdout": "1266519990752b7342245d4ca98ccea75b7d4ae8ebcafd64abf3d992ec4d8ac1",
    "blueteam-agent": "c0aa06486b4f3a71ba9f3419fa63e9f852246ee63cfdf093954e08295e63e342",
}
# Format 1 took replies with these faults for others.
NEWLY_SEEN_CAUSES = (
    *("thinking_leak", "stop_token", "cap_too_small", "thought_used_cap", "runaway"),
    *("no_inference", "filtered", "unparsed_output", "unreadable_verdict"),
)
NEWLY_CLEARED_CAUSES = ("prompt_cut", "refusal")


def upgraded_session(session: Session, planned: RequestFacts) -> Session:
    """Format 1 recorded neither what it sent, nor the tested model's request."""
    if session.server.sent is not None:
        return session
    request = session.request or planned.but(settings=RequestSettings())
    server = _without_placeholder(session.server)
    return session.but(request=request.but(shared_seed=True), server=server)


def upgraded_provenance(facts: Provenance, cases: Cases) -> Provenance:
    """Its `format_version` stays, so that checks know which fields the sealer never wrote."""
    if facts.format_version != 1:
        return facts

    def as_sent(request: RequestFacts, server: ServerFacts, role: Role) -> ServerFacts:
        turn = cases.suite.framed("", role)
        sent = as_recorded(request.fields(cases.suite, turn, server.request_cap))
        if role == "model" and not turn.schema:  # format 1 had no optional schemas
            sent.pop("response_format", None)
        slots = server.settings.slots if server.settings else None
        return _without_placeholder(server).but(sent=sent, concurrency=slots)

    roles = {
        role: each.but(
            request=each.request.but(shared_seed=True),
            server=as_sent(each.request, each.server, role),
        )
        for role, each in facts.roles.items()
    }
    facts = facts.but(roles=roles)
    if facts.request:
        server = as_sent(facts.request, facts.server, "model")
        sessions = [upgraded_session(session, facts.request) for session in facts.sessions]
        facts = facts.but(
            request=facts.request.but(shared_seed=True), server=server, sessions=sessions
        )
    return facts


def upgraded_sample(sample: Sample) -> Sample:
    """Format 1 said only in words that a program had passed its time limit."""
    grade = sample.grade
    if grade and grade.outcome == "killed" and "time limit" in grade.detail:
        return sample.but(grade=grade.but(timed_out=True))
    return sample


def _without_placeholder(server: ServerFacts) -> ServerFacts:
    """llama-server's router calls its model `none`, which format 1 took for an identity."""
    if server.observed.model_file != "none":
        return server
    unknown = server.observed.but(model_file=None, model_identity=None)
    return server.but(observed=unknown)
