"""From a failure to its path, writer, surviving copies, cause and decision, and their wording."""
