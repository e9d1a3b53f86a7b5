"""The real gpumend programs around stand-in nodes, for the demo, the end-to-end tests and the benchmarks."""
