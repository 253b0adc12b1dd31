"""How values and calls pass between the tests' process and the submission's."""
