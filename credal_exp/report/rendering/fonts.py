"""Fonts for users' text, such as Chinese or Japanese labels, that matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache
from typing import Literal

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

USUAL = "DejaVu Sans"


def give_fonts(figure: Figure) -> str:
    """Have a figure's texts fall back on installed fonts, where the usual one lacks a character.

    Return the characters that no installed font has.
    """
    fonts, missing = _fallbacks(_unusual_characters(figure))
    if fonts:
        for text in figure.findobj(Text):
            text.set_fontfamily([USUAL, *(font.family_name for font in fonts)])
    return missing


def pdf_font_type(figure: Figure) -> Literal[3, 42]:
    """Return 42, which publishers ask for, unless the figure needs a font with PostScript outlines.
    matplotlib would embed that as if it were TrueType, which makes an invalid PDF."""
    fonts, _ = _fallbacks(_unusual_characters(figure))
    tables = (font.get_sfnt_table("maxp") for font in fonts)
    return 42 if all(table and table["version"] == (1, 0) for table in tables) else 3


def width_in_ems(text: str) -> float:
    """Return the width of a line in the usual font. A character that it lacks counts as 1."""
    return sum(map(_advance, text))


def _unusual_characters(figure: Figure) -> frozenset[str]:
    characters = {c for text in figure.findobj(Text) for c in text.get_text() if c.isprintable()}
    return frozenset(characters - _covered(characters, _usual_font()))


@cache
def _advance(character: str) -> float:
    font = _usual_font()
    if not font.get_char_index(ord(character)):
        return 1
    font.set_size(72, 72)
    return font.load_char(ord(character)).linearHoriAdvance / (72 << 16)


@cache
def _usual_font() -> FT2Font:
    return FT2Font(font_manager.findfont(USUAL))


@cache
def _fallbacks(characters: frozenset[str]) -> tuple[list[FT2Font], str]:
    """Return the fonts that have some characters, and the characters that none has."""
    missing, chosen = set(characters), []
    fonts = _installed() if missing else []
    while any(_covered(missing, font) for font in fonts):
        best = max(fonts, key=lambda font: len(_covered(missing, font)))
        missing -= _covered(missing, best)
        font_manager.fontManager.addfont(str(best.fname))  # its list can be older than the font
        chosen.append(best)
    return chosen, "".join(sorted(missing))


def _installed() -> list[FT2Font]:
    """Return the fonts that can be drawn at any size, with plain sans-serif ones first."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # a font's file can be damaged, or of another kind
            fonts.append(FT2Font(path))
    usable = [font for font in fonts if font.scalable and "Last" not in font.family_name]
    return sorted(usable, key=lambda f: (f.style_name != "Regular", "Sans" not in f.family_name))


def _covered(characters: set[str], font: FT2Font) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}
