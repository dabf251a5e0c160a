"""ACO, as RADV and radeonsi run it. Its own validator stays off, since it aborts."""

VARIABLES = {
    "RADV_DEBUG": ["shaders", "preoptir", "nocache", "shaderstats"],
    "AMD_DEBUG": ["vs", "ps", "cs", "gs", "tcs", "tes", "initaco", "aco", "asm", "stats"],
    "ACO_DEBUG": ["liveinfo"],
}
# With no optimizer after it, the listing of instruction selection is the spiller's input.
UNOPTIMIZED = "novn,noopt"
