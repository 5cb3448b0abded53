"""What the docs site needs beyond nbdev: entries read from the source, page processors and the sidebar."""
