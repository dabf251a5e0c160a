"""The parts of the screen. Each gets data and sends messages, and none knows the screen."""
