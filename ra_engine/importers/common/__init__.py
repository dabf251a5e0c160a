"""What importers share: listings, slots and recovered tables."""
