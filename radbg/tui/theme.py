"""The colours of each tone, for dark and light screens. Under NO_COLOR, weight and reverse video stand in."""

import os
from functools import cache
from typing import Literal

from rich.style import Style
from textual.theme import Theme

from radbg.debugger.answers import Tone

Ground = Literal["base", "bar", "cursor", "picked"]

# A tone's colour on dark and on light, its attributes with colour, and its attributes without.
_TONES: dict[Tone, tuple[str, str, str, str]] = {
    "plain": ("#c9d1e4", "#2b3245", "", ""),
    "faint": ("#7f89a5", "#6a7285", "", "dim"),
    "frame": ("#3c4460", "#bcc2d2", "", "dim"),
    "strong": ("#eef2fb", "#11162a", "bold", "bold"),
    "heading": ("#82aaff", "#2456c4", "bold", "bold"),
    "link": ("#82aaff", "#2456c4", "", ""),
    "command": ("#82aaff", "#2456c4", "bold", "bold"),
    "tab": ("#82aaff", "#2456c4", "bold reverse", "bold reverse"),
    "good": ("#8fd68a", "#1f7a35", "", ""),
    "bad": ("#ff7a85", "#c4222f", "bold", "bold"),
    "warning": ("#f2c174", "#96600a", "", "bold"),
    "note": ("#f0d9a8", "#7a4f00", "", ""),
    "opcode": ("#dfe5f5", "#1b2136", "bold", "bold"),
    "move": ("#c9a0ff", "#7a3bc9", "", "italic"),
    "value": ("#7fd8e8", "#00718a", "", ""),
    "name": ("#5fa3b3", "#3c8496", "", "dim"),
    "location": ("#ffb07c", "#b4500e", "", ""),
    "constant": ("#b5d98f", "#4c7a12", "", ""),
    "selected": ("#7fd8e8", "#00718a", "bold reverse", "bold underline"),
    "related": ("#7fd8e8", "#00718a", "bold underline", "underline"),
    "graph": ("#4a5f94", "#9db1e0", "", "dim"),
    "hue0": ("#82aaff", "#2456c4", "", ""),
    "hue1": ("#8fd68a", "#1f7a35", "", ""),
    "hue2": ("#c9a0ff", "#7a3bc9", "", ""),
    "hue3": ("#7fd8e8", "#00718a", "", ""),
    "hue4": ("#f59fd0", "#b02a7c", "", ""),
    "hue5": ("#d4cf8a", "#77720f", "", ""),
}
_GROUNDS: dict[Ground, tuple[str, str, str]] = {
    "base": ("#171a26", "#fafbfd", ""),
    "bar": ("#20253a", "#e8ebf4", ""),
    "cursor": ("#2b3454", "#dce5fb", "reverse not dim"),
    "picked": ("#343c5e", "#d0dbf7", "reverse not dim"),
}

DARK, LIGHT, MONO = "radbg-dark", "radbg-light", "ansi-dark"  # Textual's names for the themes


def initial_theme() -> str:
    """Many terminals say in COLORFGBG that their background is white."""
    if os.environ.get("NO_COLOR"):
        return MONO
    if (wanted := os.environ.get("RADBG_THEME")) is not None:
        return LIGHT if wanted == "light" else DARK
    return LIGHT if os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15") else DARK


@cache
def style(name: str, tone: Tone, ground: Ground) -> Style:
    if name == MONO:
        return Style.parse(f"{_TONES[tone][3]} {_GROUNDS[ground][2]}".strip() or "none")
    is_light = name == LIGHT
    return Style.parse(f"{_TONES[tone][2]} {_TONES[tone][is_light]} on {_GROUNDS[ground][is_light]}")


def textual_theme(name: str) -> Theme:
    """For Textual's own widgets."""
    is_light = name == LIGHT
    return Theme(
        name,
        primary=_TONES["link"][is_light],
        error=_TONES["bad"][is_light],
        foreground=_TONES["plain"][is_light],
        background=_GROUNDS["base"][is_light],
        surface=_GROUNDS["bar"][is_light],
        panel=_GROUNDS["cursor"][is_light],
        dark=not is_light,
    )
