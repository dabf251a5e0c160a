"""The exit codes."""

OK = 0
FAILS = 1  # a failure, or for `diff` a difference
BAD_INPUT = 2  # or bad usage
SKIP = 125  # `check` found no failure but could not check everything: `git bisect run` skips the commit
INTERRUPTED = 130  # as a shell reports SIGINT,
CLOSED_PIPE = 141  # and SIGPIPE
