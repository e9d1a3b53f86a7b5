# Two reboots and then a technician, with no validation. For replay only.
policy:
  mode: automatic
  ladder: [reboot, reboot, ticket]
  validation: {enabled: false}
  learning: {enabled: false}
