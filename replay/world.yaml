# What a replay assumes, unless --world says otherwise. docs/replay.md explains each key.
fleet:
  gpus_per_node: 8
jobs:
  nodes_per_job: 32
  checkpoint_every: 1h
  restart: 10m
cure:
  - {open_under: 1h, action: reboot}
  - {open_under: 3h, action: power-cycle}
  - {open_under: 8h, action: reprovision}
  - {action: ticket}
takes:
  reboot: 15m
  power-cycle: 20m
  reprovision: 45m
  ticket: 24h
data_loss:
  gpu_hours: 64
validation:
  takes: 10m
  catches: 0.8
relapse:
  mean: 6h
approval:
  mean: 2h
