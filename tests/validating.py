"""What the validator's tests share."""

from msgspec import structs

from ra_engine.explain.passes import checked_passes
from ra_engine.explain.wording import describe
from ra_engine.ir.text.parse import parse_function

TWO_LEGS = """
b0:
  %x = input
  branch -> b1, b2
b1:
  -> b3
b2:
  -> b3
b3:
  use %x
pass allocate
b0:
  %x@r0 = input
  branch -> b1, b2
b1:
  20: @slot0 = spill @r0
  -> b3
b2:
  {}
  -> b3
b3:
  @r1 = reload @slot0
  use %x@r1
"""


class Described:
    """A failure's explanation, with its words in place of the records that they are made from."""

    def __init__(self, explanation, target):
        self.explanation, self._description = explanation, describe(explanation, target)

    def __getattr__(self, name):
        return getattr(self._description if hasattr(self._description, name) else self.explanation, name)

    def __repr__(self):
        return self.message


def explained_verdicts(function):
    return [
        structs.replace(
            checked.verdict, failures=tuple(Described(f, function.target) for f in checked.failures)
        )
        for checked in checked_passes(function)
    ]


def failures(body, target="plain"):
    *earlier, last = explained_verdicts(parse_function(f"target {target}\nfunction f\n{body}"))
    assert not any(verdict.failures for verdict in earlier)
    return last.failures


def kinds(body, target="plain"):
    return [failure.kind for failure in failures(body, target)]
