"""What the validator's tests share."""

from ra_engine.ir.text.parse import parse_function
from ra_engine.validate.validator import validate_function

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


def failures(body, target="plain"):
    *earlier, last = validate_function(parse_function(f"target {target}\nfunction f\n{body}"))
    assert not any(verdict.failures for verdict in earlier)
    return last.failures


def kinds(body, target="plain"):
    return [failure.kind for failure in failures(body, target)]
