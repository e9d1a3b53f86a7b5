#include "probe/gpu_tests.h"

#include <algorithm>

#include "probe/cuda/nccl.h"

namespace gpumend::probe {

Results GpuTests::run(const std::string& test) {
  earlier_hangs_ = log_->all().size();
  if (gpus_.empty() && !obstacle_) start();
  if (obstacle_) return {*obstacle_};

  Devices usable;
  Results left_out;
  for (const auto& gpu : gpus_) {
    if (gpu->usable()) {
      usable.push_back(gpu);
    } else {
      left_out.push_back(
          {.part = gpu->part(), .outcome = Outcome::unknown, .detail = "not run, since it stopped in an earlier test"});
    }
  }
  if (usable.empty()) return left_out;

  const Effort& effort = options_->effort;
  Results results;
  if (test == "gpu-compute") results = test_compute(usable, effort);
  if (test == "gpu-memory") results = test_memory(usable, effort);
  if (test == "gpu-transfer") results = test_transfers(usable, effort);
  if (test == "gpu-peers") results = test_peers(usable, effort);
  if (test == "gpu-all-reduce") results = all_reduce(usable);
  for (Result& each : results) {
    if (each.implementation.empty() && test != "gpu-compute") each.implementation = builtin;
  }
  results.insert(results.end(), left_out.begin(), left_out.end());
  return results;
}

Results GpuTests::hangs() const {
  const Results all = log_->all();
  return {all.begin() + static_cast<std::ptrdiff_t>(std::min(earlier_hangs_.load(), all.size())), all.end()};
}

void GpuTests::start() {
  Result started = attempt({}, [&](Result&) {
    found_ = Caller().call("starting the driver", setup_factor * options_->deadline,
                           [root = options_->driver_root, only_builtin = options_->builtin] {
                             return cuda::find_gpus(root, only_builtin);
                           });
  });
  // The driver starts all GPUs at once, so there is no telling which of them it waits for.
  if (started.outcome == Outcome::hung) started.part.kind = "gpu";
  if (started.outcome != Outcome::pass) {
    obstacle_ = started;
  } else if (found_.empty()) {
    obstacle_ = {.outcome = Outcome::not_applicable, .detail = "there is no NVIDIA GPU"};
  }
  for (const auto& gpu : found_) gpus_.push_back(with_deadline(gpu, options_->deadline, log_));
}

Results GpuTests::all_reduce(const Devices& gpus) {
  std::string note;
  // NCCL opens every GPU, so it would wait for one that has stopped.
  if (gpus.size() == gpus_.size() && cuda::has_nccl(found_.front()->driver())) {
    Results results = test_all_reduce(gpus, options_->effort, cuda::nccl_all_reduce(found_, options_->deadline));
    for (Result& each : results) each.implementation = "nccl";
    const Result& first = results.front();
    if (first.outcome == Outcome::hung) {
      obstacle_ = {.outcome = Outcome::unknown, .detail = "not run, since the GPUs are stuck in an all-reduce"};
    }
    if (first.outcome != Outcome::unknown) return results;
    note = "NCCL was not used: " + first.detail;
  }
  Results results = test_all_reduce(gpus, options_->effort, builtin_all_reduce(gpus));
  Result& first = results.front();
  if (first.outcome == Outcome::pass) first.detail = note;
  // The built-in rate has a name of its own, so that nothing compares it with NCCL's.
  if (auto rate = first.measures.extract("all_reduce_gbytes")) first.measures["builtin_" + rate.key()] = rate.mapped();
  return results;
}

}  // namespace gpumend::probe
