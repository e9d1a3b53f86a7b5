#include "agent/disk_writer.h"

#include <thread>

#include "base/time.h"

namespace gpumend {

Result<> DiskWriter::run(std::function<Result<>()> write) {
  const auto ends_within = [this](Duration time) { return last_.wait_for(time) == std::future_status::ready; };
  if (!last_.valid() || ends_within(0s)) {
    std::packaged_task<Result<>()> task(std::move(write));
    last_ = task.get_future();
    std::thread(std::move(task)).detach();
    if (ends_within(1s)) return last_.get();
  }
  return fail("a write to the state folder has not ended");
}

}  // namespace gpumend
