"""One score has one model and one set of conditions. This tells when either has changed."""

from collections.abc import Callable, Sequence
from typing import NoReturn

from sealbench.base.errors import InputError
from sealbench.base.storage import Record
from sealbench.records.journal import Journal
from sealbench.records.provenance import Session, shares_one_seed
from sealbench_profiles import SET_BY_THE_RUN

# Where the model sits in memory, and with how many threads, is recorded but starts no attempt.
PLACEMENT = {"threads", "gpu_layers", "cpu_expert_layers", "lock_memory", *SET_BY_THE_RUN}
DEVICE_CHOICE = "GGML_VK_VISIBLE_DEVICES"


def _identity(session: Session) -> Record:
    if session.server.managed:
        return {"sha256": session.model.sha256}
    return {"sha256": session.model.sha256, **(session.server.observed.model_identity or {})}


def _identity_and_name(session: Session) -> Record:
    """A judge may be swapped for another, and a server need not reveal more than these."""
    if session.server.managed:
        return _identity(session) | {"address": "none"}
    return _identity(session) | {"address": session.server.url, "label": session.model.label}


def _conditions(session: Session) -> Record:
    server = session.server
    seen = server.observed.model_dump(
        include={"build", "context", "output_cap", "sampler", "chat_template"}
    )
    if server.settings and server.settings.slot_context:  # no reply can reach the end of its slot
        del seen["context"]
    settings = server.settings.model_dump(exclude=PLACEMENT) if server.settings else {}
    if request := session.request:
        settings |= request.model_dump(include={"response_format", "provider", "refused"})
        chosen = request.settings.model_dump(exclude={"stream"})  # a stream changes no token
        settings |= {"--seed" if name == "seed" else name: v for name, v in chosen.items()}
    settings |= {"way of seeding": shares_one_seed(session.request, server)}
    settings |= {"wording": session.prompt_version}
    settings |= {"projector": session.model.projector and session.model.projector.sha256}
    if (variables := server.ggml_variables) is not None:
        settings["set of GGML variables"] = {
            k: v for k, v in variables.items() if k != DEVICE_CHOICE
        }
    # A setting that is left out is known to be so, unlike a fact that could not be observed.
    return seen | {name: [value] for name, value in settings.items()}


def _changes(
    facts: Callable[[Session], Record], earlier: Sequence[Session], session: Session
) -> list[str]:
    known = {k: v for past in earlier for k, v in facts(past).items() if v is not None}
    return [k for k, v in facts(session).items() if v is not None and known.get(k, v) != v]


def model_changes(earlier: Sequence[Session], session: Session) -> list[str]:
    return _changes(_identity, earlier, session)


def condition_changes(earlier: Sequence[Session], session: Session, attempt: int) -> list[str]:
    return _changes(_conditions, [past for past in earlier if past.attempt == attempt], session)


def changes_since_preflight(journal: Journal, session: Session) -> list[str]:
    """Where a server now differs from what the current attempt has seen of it."""
    earlier = [past for past in journal.sessions if past.attempt == journal.attempt]
    return model_changes(earlier, session) + _changes(_conditions, earlier, session)


def refuse_other_model(changed: Sequence[str]) -> NoReturn:
    raise InputError(
        f"This is not the model that the run began with: its {', '.join(changed)} changed. "
        "Serve the first model again, or start a new run."
    )


def numbered(journal: Journal, session: Session, same_model: bool) -> tuple[Session, list[str]]:
    """Give a new session its attempt, and say what has changed to begin a new one."""
    if not journal.sessions:
        return session, []
    earlier = journal.sessions
    identity = _identity if same_model else _identity_and_name
    other_model = _changes(identity, earlier, session)
    if other_model and same_model and journal.has_answers:
        refuse_other_model(other_model)
    # Back under an earlier attempt's conditions, its replies count again.
    attempts = [past.attempt for past in reversed(earlier)]
    same = (
        attempt
        for attempt in attempts
        if not condition_changes(earlier, session, attempt)
        and not _changes(identity, [past for past in earlier if past.attempt == attempt], session)
    )
    changed = other_model + condition_changes(earlier, session, journal.attempt)
    return session.but(attempt=next(same, max(attempts) + 1)), changed
