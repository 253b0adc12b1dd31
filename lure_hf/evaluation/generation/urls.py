"""The address of a server, as the user gave it and as it may be shown."""

from urllib.parse import urlsplit


def checked_url(name: str, url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError(f"{name} must begin with http:// or https://.")
    return url.rstrip("/")


def public_url(url: str) -> str:
    """The address without a password or a query, either of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
