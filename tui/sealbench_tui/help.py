"""A command that refuses repeated options, and has plain help in sections."""

from collections import Counter, defaultdict
from typing import Any

from typer.core import TyperCommand


class SectionedCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep the last of two values in silence."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(given).items():
            single = not (parameter.multiple or getattr(parameter, "is_flag", False))
            if times > 1 and single and not ctx.resilient_parsing:
                ctx.fail(f"{parameter.opts[0]} is given {times} times, but takes one value.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer's own sections need rich, which would double the wait."""
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
