"""The evaluate metric. Importing this package does not import evaluate, which takes seconds."""
