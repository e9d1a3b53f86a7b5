#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "agent/log_source.h"
#include "detect/evidence/line_splitter.h"
#include "detect/evidence/log_line.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr int records_per_round = 4096;

class DeviceLog final : public LogSource {
 public:
  explicit DeviceLog(Descriptor device) : device_(std::move(device)) {}

  Result<bool> read(const Sink& sink) override {
    std::array<char, 16384> record;
    for (int i = 0; i < records_per_round; ++i) {
      const ssize_t size = ::read(device_.get(), record.data(), record.size());
      if (size > 0) {
        lines_.feed({record.data(), static_cast<std::size_t>(size)});
        while (const auto line = lines_.next()) {
          // A line with no header holds a record's key=value additions.
          if (const auto sequence = parse_log_line(line->text).sequence) sink(line->text, *sequence + 1);
        }
      } else if (size == 0) {
        return fail("the kernel log device gives no records");
      } else if (errno == EAGAIN) {
        return true;
      } else if (errno != EPIPE && errno != EINTR) {  // EPIPE: records were overwritten, as the next number shows
        return fail("cannot read the kernel log: {}", last_error());
      }
    }
    return false;
  }

  [[nodiscard]] int descriptor() const override { return device_.get(); }

 private:
  Descriptor device_;
  LineSplitter lines_;
};

}  // namespace

Result<std::unique_ptr<LogSource>> open_device_log(const std::filesystem::path& path) {
  // A pipe is held for writing too, though never written, so that it does not end when its writer does.
  std::error_code error;
  auto device = open_file(path, (std::filesystem::is_fifo(path, error) ? O_RDWR : O_RDONLY) | O_NONBLOCK);
  if (!device) return fail("{}; reading it takes root, or the capability CAP_SYSLOG", device.error().message);
  return std::make_unique<DeviceLog>(std::move(*device));
}

}  // namespace gpumend
