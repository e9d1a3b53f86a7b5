#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "base/result.h"

namespace gpumend {

// How far a regular file has been read. /dev/kmsg needs none of this: its records are numbered.
struct FileCursor {
  std::uint64_t base = 0;    // the position of the line before `start`
  std::uint64_t start = 0;   // the offset at which this boot's lines begin
  std::uint64_t offset = 0;  // just after the last whole line that was read
  std::uint64_t tail = 0;    // a hash of the bytes before `offset`, which tells a rewritten file from a grown one
  std::uint64_t modified = 0;
  // The file was emptied during this boot, and not as the late second step of the reboot that began it.
  bool emptied = false;

  bool operator==(const FileCursor&) const = default;
};

// A kernel log that grows. It gives its lines from the start of the boot, even those that an earlier run read.
class LogSource {
 public:
  using Sink = std::function<void(std::string_view line, std::uint64_t position)>;

  virtual ~LogSource() = default;

  // Reads a bounded amount without blocking. Returns whether that reached the end.
  [[nodiscard]] virtual Result<bool> read(const Sink& sink) = 0;
  // Becomes readable when there may be more.
  [[nodiscard]] virtual int descriptor() const = 0;
  // Whether to read again shortly, even if the descriptor stays quiet.
  [[nodiscard]] virtual bool needs_polling() const { return false; }
  [[nodiscard]] virtual FileCursor cursor() const { return {}; }
};

// /dev/kmsg, or a named pipe that carries records of the same form. A record's position is its sequence
// number plus one.
[[nodiscard]] Result<std::unique_ptr<LogSource>> open_device_log(const std::filesystem::path& path);

struct FileLogStart {
  FileCursor cursor;
  std::uint64_t position = 0;  // of the last line that `cursor` covers
  bool new_boot = false;       // `cursor` is from an earlier boot
};

// A regular file, followed as `tail -F` does. Its descriptor also wakes for changes to `boot_id`.
// `complete` says whether a last line with no line end may be taken as it is.
[[nodiscard]] Result<std::unique_ptr<LogSource>> open_file_log(const std::filesystem::path& path,
                                                               const std::filesystem::path& boot_id, FileLogStart start,
                                                               std::function<bool(std::string_view)> complete);

}  // namespace gpumend
