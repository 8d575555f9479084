"""The tables that the tools print."""
from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The columns after the text are aligned right. Short rows are filled with empty cells."""
    rules = ["---" if column < text_columns else "---:" for column in range(len(headings))]
    return "\n".join("| " + " | ".join([*row, *[""] * (len(headings) - len(row))]) + " |"
                     for row in (headings, rules, *rows))
