"""Which instruction and which register of the reference each of a later listing stands for."""
