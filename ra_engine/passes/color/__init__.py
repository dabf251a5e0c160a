"""What the passes of a round build on."""
