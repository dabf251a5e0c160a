"""The flags that make LLVM list its passes. This imports nothing, since `radbg wrap` must start quickly."""

_ALLOCATORS = "greedy,regallocbasic,regallocfast"
_COALESCERS = "register-coalescer,simple-register-coalescing"

ALLOCATOR_FLAGS = (
    f"-print-before={_ALLOCATORS}",
    f"-print-after={_ALLOCATORS},virtregrewriter,stack-slot-coloring",
    "-print-regmask-num-regs=-1",
)
# With the listings around the coalescer, from which merged definitions are recovered.
CAPTURE_FLAGS = (*ALLOCATOR_FLAGS, f"-print-before={_COALESCERS}", f"-print-after={_COALESCERS}")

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
