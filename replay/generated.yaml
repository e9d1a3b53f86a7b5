# What 'gpumend replay --generate' draws from: the 419 unexpected interruptions that Meta counted while training Llama 3.
gpus: 16384
within: 54d
faults:
  - {description: GPU, count: 148, signature: gpu-hung}
  - {description: HBM, count: 72, signature: gpu-ecc-uncorrectable}
  - {description: Software, count: 54, signature: gpu-application-fault}
  - {description: Network, count: 35, signature: port-down}
  - {description: Maintenance, count: 32, signature: node-failed}
  - {description: SRAM, count: 19, signature: gpu-ecc-uncontained}
  - {description: GPU system processor, count: 17, signature: gpu-gsp-timeout}
  - {description: Others, count: 42, signature: node-failed}
# Those counts do not say how long a fault stayed open. These quantiles are the InfiniteHBD trace's, for all kinds alike.
open:
  - {share: 10%, under: 14m}
  - {share: 25%, under: 2.1h}
  - {share: 50%, under: 20.4h}
  - {share: 75%, under: 76h}
  - {share: 90%, under: 312h}
  - {share: 100%, under: 3143h}
