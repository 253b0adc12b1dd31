"""What runs in the sandbox's own processes: the fork server, the judge and the submission."""
