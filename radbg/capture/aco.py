"""ACO, as RADV runs it. Its own validator stays off, since it aborts."""

VARIABLES = {"RADV_DEBUG": ["shaders", "preoptir", "nocache", "shaderstats"], "ACO_DEBUG": ["liveinfo"]}
