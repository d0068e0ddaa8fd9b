"""Random programs with defined behaviour, to test the compiler against the interpreter."""
