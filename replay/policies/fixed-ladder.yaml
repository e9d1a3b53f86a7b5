# The same three steps for every fault, with no validation. For replay only.
policy:
  mode: automatic
  ladder: [reboot, reprovision, ticket]
  consent:
    default: {data_loss: true}
  validation: {enabled: false}
  learning: {enabled: false}
