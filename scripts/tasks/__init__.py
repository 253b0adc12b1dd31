"""The house rules for the packaged tasks, on top of `lure-hf tasks check`."""
