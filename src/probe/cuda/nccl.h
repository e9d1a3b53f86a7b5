#pragma once

#include "probe/cuda/cuda_device.h"
#include "probe/sweep.h"
#include "probe/tests.h"

// All that these open lasts as long as the process, since closing it can hang once a GPU or the network has failed.
// They throw if NCCL is not installed.
namespace gpumend::probe::cuda {

[[nodiscard]] bool has_nccl(const Driver& driver);

// Makes an all-reduce over all the GPUs of this process. Each call throws Hang after `deadline` seconds. The first call
// starts NCCL, and gets longer.
[[nodiscard]] AllReduce nccl_all_reduce(const Gpus& gpus, double deadline);

// Makes NCCL's unique id. One rank makes it, and all members of a communicator use it to connect.
[[nodiscard]] std::string nccl_unique_id(const Driver& driver);
[[nodiscard]] std::unique_ptr<Transport> nccl_transport(const std::string& invitation, std::shared_ptr<Gpu> gpu,
                                                        std::size_t rank, std::size_t ranks);

}  // namespace gpumend::probe::cuda
