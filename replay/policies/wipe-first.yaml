# Every fault gets a fresh image, and then a technician.
policy:
  mode: automatic
  ladder: [reprovision, ticket]
  consent:
    default: {data_loss: true}
  learning: {enabled: false}
