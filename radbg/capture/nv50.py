"""nouveau's compiler, which prints only in a debug build."""

VARIABLES = {"NV50_PROG_DEBUG": "7"}
