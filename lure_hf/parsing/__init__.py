"""From a response to its reasoning, its code, and the libraries that the code uses."""
