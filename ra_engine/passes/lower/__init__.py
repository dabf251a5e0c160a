"""The passes that turn constraints, phis and parallel copies into plain copies."""
