"""Text that is safe to show, whatever the names in it."""


def printable(text: str) -> str:
    """One line of text, with an escape for each character that a terminal would act on or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
