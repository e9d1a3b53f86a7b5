"""A real controller among many simulated nodes, for the console's demo, tests and benchmark."""
