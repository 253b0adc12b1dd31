import time

__version__ = "0.3.0"

# Files that changed on disk after this moment are not the code that is running.
IMPORTED_AT = time.time()
