# Every fault goes to a technician.
policy:
  mode: automatic
  ladder: [ticket]
