import pytest

from ra_engine.importers.common.listings import excerpt_of, find_interleaved, split_functions, split_sections


def test_a_log_is_cut_at_its_headings_and_keeps_its_line_numbers():
    sections = list(
        split_sections(enumerate(["noise", "A", "one", "B", "two", "A", "three"], 1), str.isupper)
    )
    first, second = split_functions(sections, lambda gathered, section: section.heading == "A")
    assert [list(section.body()) for section in first] == [[(3, "one")], [(5, "two")]]
    assert (excerpt_of(first, last_line=4).lines, excerpt_of(second).first_line) == (("A", "one", "B"), 6)


@pytest.mark.parametrize(
    ("functions", "mixed"),
    [("() ()", "--"), ("( () ) ()", "xxx-"), ("( () ()", "---"), ("( ( () ) ) ()", "xxxxx-"), (") ()", "--")],
)
def test_only_what_lies_between_a_start_and_a_stray_end_is_interleaved(functions, mixed):
    found = find_interleaved(functions.split(), lambda text: ")" not in text, lambda text, _: "(" not in text)
    assert "".join("x" if is_mixed else "-" for _, is_mixed in found) == mixed
