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
