"""Read text as people's editors and shells save it."""

from __future__ import annotations

import codecs

LONGEST_LINE = 400
# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def decode(data: bytes) -> str:
    """Text with Unix line ends and no byte order marks. Never raises: what cannot be read becomes U+FFFD."""
    if encoding := _wide_encoding(data):
        text = data.decode(encoding, errors="replace")
    else:
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError:
            text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    # Joining files leaves marks in the middle, and DOS's copy leaves Ctrl-Z at the end.
    return text.replace("\ufeff", "").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def visible(text: str) -> str:
    """With a space for each character that could steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def printable(line: str) -> str:
    """A node's text must not steer the terminal, or flood it."""
    text = visible(line[:LONGEST_LINE]).rstrip()
    return text + "..." if len(line) > LONGEST_LINE else text


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte beside each ASCII character.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if abs(even - odd) * 4 > len(data):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
