"""What an event tells a workflow, and which parts of that an outsider writes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

OPEN_EVENTS = (
    *("pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment"),
    *("issues", "issue_comment", "discussion", "discussion_comment", "workflow_run"),
)
_PULL = "github.event.pull_request"
_RUN = "github.event.workflow_run"
OUTSIDERS_TEXT = (
    "github.head_ref",
    *(
        f"github.event.{thing}.{part}"
        for thing in ("issue", "pull_request", "discussion", "comment", "review")
        for part in ("title", "body")
    ),
    *(f"{_PULL}.head.{part}" for part in ("ref", "label", "repo.description")),
    *(f"{_PULL}.head.repo.{part}" for part in ("default_branch", "homepage")),
    *(f"{_RUN}.{part}" for part in ("head_branch", "display_title")),
    *(f"{_RUN}.head_commit.{part}" for part in ("message", "author", "committer")),
)
# A checkout of any of these, or of refs/pull/NUMBER, fetches the pull request's code.
PROPOSED_CODE = (
    *("github.head_ref", "github.event.number", "github.event.issue.number", f"{_PULL}.number"),
    *(f"{_PULL}.head", f"{_PULL}.merge_commit_sha", f"{_RUN}.head_sha", f"{_RUN}.head_branch"),
    *(f"{_RUN}.head_commit", f"{_RUN}.pull_requests"),
)


def overlap(sources: frozenset[str], contexts: tuple[str, ...]) -> bool:
    """A source overlaps a context that it is, contains or is part of."""
    return any(
        f"{source}.".startswith(f"{context}.") or context.startswith(f"{source}.")
        for source in sources
        for context in contexts
    )


def _repository(is_fork: bool, *contexts: str) -> dict[str, Any]:
    owner = "outsider" if is_fork else "example"
    facts = {
        "full_name": f"{owner}/project",
        "owner.login": owner,
        "fork": is_fork,
        "id": 1 + is_fork,
    }
    return {f"{context}.{name}": value for context in contexts for name, value in facts.items()}


@dataclass(frozen=True)
class Event:
    name: str
    outsider: bool
    action: str = ""  # none stands for any
    after: str = ""  # for workflow_run, the event that started the run before it

    @property
    def checks_out_proposal(self) -> bool:
        return self.name in ("pull_request", "pull_request_review", "pull_request_review_comment")

    @property
    def is_restricted(self) -> bool:
        """Such a run gets no secrets, and a token that can only read."""
        return self.outsider and self.checks_out_proposal

    @cached_property
    def facts(self) -> dict[str, Any]:
        standing = "NONE" if self.outsider else "MEMBER"
        return {
            "github.event_name": self.name,
            "github.repository_owner": "example",
            "github.repository": "example/project",
            "github.repository_id": 1,
            **_repository(
                False, "github.event.repository", f"{_PULL}.base.repo", f"{_RUN}.repository"
            ),
            **_repository(self.outsider, f"{_PULL}.head.repo", f"{_RUN}.head_repository"),
            **{
                f"github.event.{thing}.author_association": standing
                for thing in ("pull_request", "comment", "review")
            },
            **({"github.event.action": self.action} if self.action else {}),
            **({f"{_RUN}.event": self.after} if self.after else {}),
        }

    def triggers(self, on: Any) -> bool:
        events = on if isinstance(on, dict) else dict.fromkeys(on if isinstance(on, list) else [on])
        if self.name not in events:
            return False
        usual = ["opened", "synchronize", "reopened"]
        default = usual if self.name in ("pull_request", "pull_request_target") else [self.action]
        return not self.action or self.action in (events[self.name] or {}).get("types", default)
