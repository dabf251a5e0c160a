"""The interpreter that tests the validator, and the generator that feeds both."""
