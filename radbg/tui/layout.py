"""Where each panel goes. Below the code, a narrow screen has room for the answer or for the panes."""

from typing import NamedTuple

from textual.geometry import Region

NARROWEST_WITH_SIDE = 110
SHORT = 36  # lines, below which an explanation may crowd the code out
_HEADER = 2
_LEAST_CODE, _TALL_ANSWER = 7, 16


class Needs(NamedTuple):
    answer_lines: int  # that the answer needs, with its frame
    cursor_lines: int | None  # that the cursor's instruction needs, if the answer may take all the rest
    narration_lines: int  # likewise; 0 outside a replay
    files: int  # that have pressure to show
    prefers_side: bool  # on a narrow screen
    zoomed: str | None  # the panel that has all the room


def regions(width: int, height: int, needs: Needs) -> dict[str, Region]:
    """By the name of each panel that is shown."""
    narration = min(needs.narration_lines, height // 3)
    bottom = max(_HEADER, height - 1 - narration)
    placed = {"header": Region(0, 0, width, _HEADER), "footer": Region(0, height - 1, width, 1)}
    if narration:
        placed["narration"] = Region(0, bottom, width, narration)
    room = bottom - _HEADER
    if needs.zoomed:
        return placed | {needs.zoomed: Region(0, _HEADER, width, room)}
    is_wide = width >= NARROWEST_WITH_SIDE
    lower = "side" if needs.prefers_side and not is_wide else "answer"
    scrubber = _scrubber_height(height, needs.files)
    wanted = room // 2 if lower == "side" else max(min(6 + height // 16, room // 3), needs.answer_lines)
    below = max(
        3, min(wanted, room * 3 // 5, max(_TALL_ANSWER, room * 2 // 5), room - scrubber - _LEAST_CODE)
    )
    if lower == "answer" and needs.cursor_lines and below < needs.answer_lines:
        # The graph goes first, and then the code around the cursor.
        scrubber *= needs.answer_lines + scrubber + _LEAST_CODE <= room
        below = max(below, min(needs.answer_lines, room - scrubber - needs.cursor_lines))
    above = max(0, room - scrubber - below)
    side = max(42, min(width * 7 // 20, 84)) if is_wide else 0
    placed["code"] = Region(0, _HEADER, width - side, above)
    placed["scrubber"] = Region(0, _HEADER + above, width, scrubber)
    placed[lower] = Region(0, bottom - below, width, below)
    if is_wide:
        placed["side"] = Region(width - side, _HEADER, side, above)
    return placed


def _scrubber_height(height: int, files: int) -> int:
    """One line for all; else a track under one graph, or on a tall screen under two."""
    if height < 30:
        return 1
    return 3 if height >= 44 and files > 1 else 2
