"""Wording for errors that the user can mend."""

from collections.abc import Iterable


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the likeliest intended one and the choices."""
    from difflib import get_close_matches  # Slow to import, and only a mistake needs it.

    known = list(choices)
    close = get_close_matches(str(name), known, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(known[:30]) + (", ..." if len(known) > 30 else "")
    return f"Unknown {kind} {name!r}.{guess} Known: {listed or 'none'}."
