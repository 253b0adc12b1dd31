"""An adapter for each library that calls a reward. None imports another."""
