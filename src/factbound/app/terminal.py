"""Text on its way to a terminal."""

JOINERS = "\u200c\u200d"  # part of the spelling of Persian and of Indic scripts


def printable(text: object) -> str:
    """One line, without the control characters that a document or a file's name may hold."""
    spaced = (" " if each.isspace() else each for each in str(text))
    return "".join(each for each in spaced if each.isprintable() or each in JOINERS)
