"""Modules whose source is sent into the sandbox, where `sandboxed.call_guest` calls `main`."""
