"""Turns scored rows into figures, and figures into text for the terminal or an HTML page."""
