# /usr/share/doc/gpumend/docs/configuration.md has every key. As it stands, this only observes, on loopback.
data: /var/lib/gpumend

# listen: 0.0.0.0:7740
# tls: {certificate: tls.crt, key: tls.key}
# scheduler: {kind: slurm}
# actions:
#   reboot: {via: slurm}

policy:
  mode: observe
