"""From a failing run to the pass, the decision and the instruction behind its failure."""
