"""Facts about a snapshot that passes and importers build on. The validator uses none of them."""
