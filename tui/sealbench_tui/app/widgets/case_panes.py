"""One case: its verdict, and its prompt, reasoning and final content side by side."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from sealbench.base.text import count_of
from sealbench.report.view import CaseView
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.text_pane import TextPane
from sealbench_tui.output import QUIET, prose


class CasePanes(Vertical):
    def compose(self) -> ComposeResult:
        yield Lines(id="verdict")
        with Horizontal():
            yield TextPane("Prompt", id="prompt")
            yield TextPane("Reasoning", id="reasoning")
            yield TextPane("Final content", id="content")

    def show(self, case: CaseView) -> None:
        facts = [f"finish reason {case.finish_reason}"] if case.finish_reason else []
        facts += [count_of(case.completion_tokens, "token")] if case.completion_tokens else []
        facts += [f"{case.seconds:.1f} s"] if case.seconds is not None else []
        score = "" if case.score is None else f", scored {case.score:.3g}"
        title = f"{case.title}{f', epoch {case.epoch}' if case.epoch else ''}: {case.why}{score}"
        self.query_one(Lines).show(
            [
                prose((title, "bold"), "  ", " · ".join(facts)),
                prose(("; ".join(filter(None, [case.category, case.detail])), QUIET)),
            ]
        )
        instead = f"\n\nScored in its place:\n{case.scored_text}" if case.scored_text else ""
        instead += f"\n\nEvery turn:\n{case.turns}" if case.turns else ""
        texts = {
            "prompt": case.prompt,
            "reasoning": case.reasoning,
            "content": case.reply + instead,
        }
        for name, text in texts.items():
            pane = self.query_one(f"#{name}", TextPane)
            pane.border_subtitle = "" if text else "empty"
            pane.show(text)
