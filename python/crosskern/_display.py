"""Tables for a terminal and for a notebook."""

import html
from collections.abc import Iterable, Sequence


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.4g} {unit}"


def html_table(caption: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        style = "text-align:left;white-space:pre-wrap"
        inner = (f'<{tag} style="{style}">{html.escape(str(each))}</{tag}>' for each in cells)
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(row("td", each) for each in rows)
    table = f"<table>{row('th', head)}{body}</table>" if body else ""
    return f"<p><b>{html.escape(caption)}</b></p>{table}"


def text_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, each, widths)).rstrip() for each in rows)
    return "\n  ".join([caption, *lines])
