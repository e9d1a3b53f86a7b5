# gpumend as it is installed: it chooses, validates and learns, and a person approves every repair.
policy:
  mode: approve
