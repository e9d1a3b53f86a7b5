#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>

#include "platform/file.h"

namespace gpumend {

// An empty file, NAME.PID.part, in which a backup is built. Unless it has been renamed, it is removed when this
// object or this process ends, even by SIGKILL. Close all connections to it before this object ends.
class Draft {
 public:
  // It first removes the drafts that a loss of power has left in that folder.
  [[nodiscard]] static Result<std::unique_ptr<Draft>> beside(const std::filesystem::path& file);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  explicit Draft(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
  Descriptor lock_;
  Descriptor lifeline_;  // once this pipe closes, the child process `cleaner_` removes the file
  pid_t cleaner_ = -1;
};

}  // namespace gpumend
