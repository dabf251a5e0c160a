"""What each loop pays for spills, for which values, and why. `loops.py` is the way in."""
