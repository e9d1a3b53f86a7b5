# Each fault's own ladder, unattended, with validation and learning. It may wipe a node's local data.
policy:
  mode: automatic
  consent:
    default: {data_loss: true}
