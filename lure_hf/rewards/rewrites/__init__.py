"""The rewrite reward: finds functions that behave like a library's."""
