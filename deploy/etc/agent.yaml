# The agent's checks, its tests and the repairs that it may do: docs/node-health.md and docs/executors.md of gpumend.
