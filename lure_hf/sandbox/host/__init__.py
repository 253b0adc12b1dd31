"""What runs in the caller's process: it starts the others, watches them and clears up."""
