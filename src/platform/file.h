#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace gpumend {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Describes the current errno.
[[nodiscard]] std::string last_error();

[[nodiscard]] Result<Descriptor> open_file(const std::filesystem::path& path, int flags);
[[nodiscard]] Result<std::string> read_file(const std::filesystem::path& path, std::size_t limit = 1U << 20U);

enum class Durability : bool { survives_the_process, survives_power_loss };

// Replaces the file whole or not at all. Only its owner can read it.
[[nodiscard]] Result<> replace_file(const std::filesystem::path& path, std::string_view text, Durability durability);

// Adds to the end of the file, which it makes if need be. What it has added survives a loss of power.
[[nodiscard]] Result<> append_to_file(const std::filesystem::path& path, std::string_view text);

// Makes the folder if need be, for its owner alone, and holds it against other processes.
[[nodiscard]] Result<Descriptor> claim_folder(const std::filesystem::path& path);

}  // namespace gpumend
