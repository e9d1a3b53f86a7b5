# What a good 8-GPU node has. docs/profiles.md describes the keys. A figure with no public source is left out.
profiles:
  a100:
    models: ['*A100-SXM*', '*A100 SXM*']
    gpus: &board {value: 8, source: the node that Azure's and Oracle's health checks describe}
    nvlinks: {value: 12, source: Oracle's health checks}
    nvlink_gbytes: &link {value: 25, source: Oracle's health checks}
    pcie_width: {value: 16, source: nvidia-smi output of an A100 in Telegraf's tests}
    pcie_generation: {value: 4, source: nvidia-smi output of an A100 in Telegraf's tests}
    ports: &rails {value: 8, source: 'one for each GPU, as in the ibstat output in gpud''s tests'}
    port_gbits: {value: 200, source: Azure's health checks}
    all_reduce_gbytes: {value: 185, source: Oracle's health checks}
    multi_node_all_reduce_gbytes: {value: 185, source: Oracle's health checks}
    host_copy_gbytes: {value: 21, source: Azure's health checks}
    peer_copy_gbytes: {value: 235, source: Azure's health checks}
    rdma_gbits: {value: 180, source: Azure's health checks}
  h100:
    models: ['*H100 80GB HBM3*', '*H100-SXM*', '*H100 SXM*']
    gpus: *board
    nvlinks: &eighteen {value: 18, source: Oracle's health checks}
    nvlink_gbytes: *link
    pcie_width: {value: 16, source: nvidia-smi output of an 8-GPU H100 node}
    pcie_generation: {value: 5, source: nvidia-smi output of an 8-GPU H100 node}
    ports: *rails
    port_gbits: &ndr {value: 400, source: Azure's health checks}
    all_reduce_gbytes: {value: 440, source: 'Oracle''s health checks, with NVLink SHARP on'}
    multi_node_all_reduce_gbytes: &across {value: 330, source: Together AI's health checks}
    # Databricks', for 16 ranks. It names no GPU, but its healthy 445 GB/s takes eight rails of 400 Gb/s.
    payloads: &payloads
      - {size: 1KiB, p95_us: 250}
      - {size: 1MiB, p95_us: 500}
      - {size: 16MiB, p95_us: 750, bus_gbytes: 50}
      - {size: 128MiB, bus_gbytes: 150}
      - {size: 256MiB, bus_gbytes: 225}
      - {size: 1GiB, bus_gbytes: 250}
      - {size: 2GiB, bus_gbytes: 350}
    host_copy_gbytes: &host {value: 48, source: Azure's health checks}
    peer_copy_gbytes: &peer {value: 335, source: Azure's health checks}
    rdma_gbits: {value: 380, source: Azure's health checks}
  h200:
    models: ['NVIDIA H200', '*H200-SXM*', '* H200 SXM*']
    gpus: *board
    nvlinks: *eighteen
    nvlink_gbytes: *link
    pcie_width: {value: 16, source: read from an H200 with driver 580}
    pcie_generation: {value: 5, source: read from an H200 with driver 580}
    ports: {value: 8, source: 'one for each GPU, as for the H100'}
    port_gbits: *ndr
    all_reduce_gbytes: {value: 431, source: 'Azure''s health checks, with NVLink SHARP on; a healthy node gives 368 without'}
    multi_node_all_reduce_gbytes: *across
    payloads: *payloads
    host_copy_gbytes: *host
    peer_copy_gbytes: *peer
    rdma_gbits: {value: 360, source: Azure's health checks}
  b200:
    models: ['NVIDIA B200*']
    gpus: *board
    nvlinks: *eighteen
    nvlink_gbytes: {value: 50, source: Oracle's health checks}
    ports: {value: 8, source: 'one for each GPU, as on the nodes measured in stas00/ml-engineering'}
    port_gbits: {value: 400, source: the nodes measured in stas00/ml-engineering}
    all_reduce_gbytes: {value: 440, source: 'Oracle''s health checks; loose, since a healthy node gives 846'}
    multi_node_all_reduce_gbytes: *across
    payloads: *payloads
    host_copy_gbytes: &any-host {value: 30, source: 'Together AI''s health checks, for any GPU'}
    rdma_gbits: {value: 320, source: 'Together AI''s health checks, for any GPU'}
  mi300x:
    models: ['*MI300X*']
    gpus: *board
    all_reduce_gbytes: {value: 310, source: Oracle's health checks}
    host_copy_gbytes: *any-host
