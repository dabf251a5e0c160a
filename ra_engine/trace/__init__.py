"""The trace file: recording, writing and lazy reading."""
