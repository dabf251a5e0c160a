"""The validator: does every read find what the reference program would have read?

The reference runs on *names* and the checked snapshot on *places*, a block at a time and each on its
own (machine.py). Where an instruction of both reads, the two must have read the same. That is settled
on the spot, or becomes an obligation on the block's entry: "this name equals that place here".
Obligations are carried backwards over every edge until a definition settles or refutes them
(obligations.py). A refuted one gives a path, on which explain/ then finds the cause.

This decides what a forward analysis with a set of names in each unit decides, as a place holds a name
exactly when it does so on every path. Going backwards visits only what some read depends on, once per
block however deep the loops are, and it relies on no liveness, interval or slot of the allocator's.
"""
