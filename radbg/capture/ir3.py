"""ir3, as freedreno and turnip run it."""

VARIABLES = {"IR3_SHADER_DEBUG": ["optmsgs", "ramsgs", "disasm"], "FD_MESA_DEBUG": ["serialc"]}
