"""The folder that the sandbox may import from. Its code needs only the standard library."""
