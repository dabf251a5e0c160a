"""ARM and Thumb."""

from ra_engine.importers.llvm.conventions import Conventions

ARM = Conventions(tracks_lanes=True)
