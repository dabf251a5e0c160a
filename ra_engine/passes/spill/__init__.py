"""What `spill`, `assign-slots` and `spill-code` build on."""
