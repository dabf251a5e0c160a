"""The baseline of screen_speed: a Textual app with no data, which repaints a screen of numbers on j."""

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Footer

INKS = [Style(color=f"color({number})") for number in range(1, 7)]


class Numbers(Widget):
    DEFAULT_CSS = "Numbers { width: 1fr; }"

    def render_line(self, y):
        first = (self.app.steps + y) * 8
        numbers = [Segment(f"{number:>9}", INKS[number % len(INKS)]) for number in range(first, first + 8)]
        return Strip(numbers).adjust_cell_length(self.size.width)


class BareApp(App):
    CSS = "Screen { layout: horizontal; }"
    BINDINGS = (("j", "step", "step"), ("q", "quit", "quit"))
    steps = 0

    def compose(self):
        yield from (Numbers(), Numbers(), Footer())

    def action_step(self):
        self.steps += 1
        self.query(Numbers).refresh()


if __name__ == "__main__":
    BareApp().run()
