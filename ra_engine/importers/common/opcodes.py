"""The opcodes that an importer knows. Of any other it cannot tell what it ties, clobbers or moves."""

from importlib.resources import files


def known_opcodes(package: str) -> frozenset[str]:
    """The words of the package's opcodes.txt."""
    lines = files(package).joinpath("opcodes.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def why_unknown(opcode: str) -> str:
    return f"radbg does not know what {opcode[:40]} does to registers; a newer radbg may"
