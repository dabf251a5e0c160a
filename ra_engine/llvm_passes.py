"""The flags that make LLVM list its passes. This imports nothing, since `radbg wrap` must start quickly."""

_ALLOCATORS = "greedy,regallocbasic,regallocfast"

ALLOCATOR_FLAGS = (
    f"-print-before={_ALLOCATORS}",
    f"-print-after={_ALLOCATORS},virtregrewriter,stack-slot-coloring",
    "-print-regmask-num-regs=-1",
)

CHECKED_PASSES = (
    "dead-mi-elimination", "phi-node-elimination", "twoaddressinstruction", "register-coalescer",
    "simple-register-coalescing", "rename-independent-subregs", "machine-scheduler", "riscv-dead-defs",
    "machine-cp", "machinelicm", "postra-machine-sink", "shrink-wrap", "prologepilog", "machine-latecleanup",
    "postrapseudos", "x86-pseudo", "x86-expand-pseudo", "aarch64-expand-pseudo",
    "riscv-post-ra-expand-pseudo", "post-RA-sched", "postmisched", "remove-loads-into-fake-uses",
)  # fmt: skip
# On every target these run straight after one of the above, whose listing is then their input.
PRECEDED_BY = {
    "machinelicm": "machine-cp",
    "shrink-wrap": "postra-machine-sink",
    "machine-latecleanup": "prologepilog",
}
# Passes that often change the code in between. They are listed only so that they can be named.
_NOT_CHECKED = (
    "branch-folder,tailduplication,block-placement,x86-codegen,x86-fp-stackifier,aarch64-copyelim,"
    "aarch64-ldst-opt,riscv-copyelim,riscv-insert-vsetvli,si-lower-control-flow,si-lower-sgpr-spills"
)
CAPTURE_FLAGS = (
    *ALLOCATOR_FLAGS,
    f"-print-before={','.join(name for name in CHECKED_PASSES if name not in PRECEDED_BY)}",
    f"-print-after={','.join(CHECKED_PASSES)},{_NOT_CHECKED}",
)
# For llc with a pipeline of the user's own, which may hold any passes and end anywhere.
PIPELINE_FLAGS = (
    "-print-before-all",
    "-print-after-all",
    "-print-regmask-num-regs=-1",
    "-debug-pass=Arguments",
)

# PBQP has no pass name and is never listed. Its input is what the last of these leaves.
BEFORE_UNNAMED_ALLOCATOR = (
    "machine-scheduler",
    "aarch64-post-coalescer-pass",
    "aarch64-post-coalescer",
    "ppc-vsx-fma-mutate",
    "riscv-insert-vsetvli",
    "riscv-dead-defs",
)
PBQP_FLAGS = (f"-print-after={','.join(BEFORE_UNNAMED_ALLOCATOR)}", "-print-before=virtregrewriter")

# Between the text of two .mir files, where the later comes first so that its lines keep their numbers.
MIR_BEFORE = "# The same functions before the pass:"
