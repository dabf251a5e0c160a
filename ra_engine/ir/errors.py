"""The one error that bad input raises."""


class InputError(Exception):
    """Input that cannot be used. Whoever opened the file fills in `file`."""

    def __init__(self, message: str, line: int | None = None, file: str | None = None) -> None:
        super().__init__(message, line, file)
        self.message = message
        self.line = line
        self.file = file

    def __str__(self) -> str:
        if self.file is None:
            return f"line {self.line}: {self.message}" if self.line else self.message
        return f"{self.file}:{self.line}: {self.message}" if self.line else f"{self.file}: {self.message}"


def error_text(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
