#include "platform/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <thread>

#include "base/time.h"

namespace gpumend {
namespace {

bool write_whole(const Descriptor& file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = ::write(file.get(), text.data(), text.size());
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) text.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::string last_error() { return std::generic_category().message(errno); }

Result<Descriptor> open_file(const std::filesystem::path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) return fail("cannot open {}: {}", path.string(), last_error());
  return file;
}

Result<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
  const auto file = open_file(path, O_RDONLY);
  if (!file) return failure(file);
  std::string text;
  std::array<char, 4096> buffer;
  while (text.size() <= limit) {
    const ssize_t size = ::read(file->get(), buffer.data(), buffer.size());
    if (size == 0) return text;
    if (size < 0 && errno != EINTR) return fail("cannot read {}: {}", path.string(), last_error());
    if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return fail("{} is larger than {} bytes", path.string(), limit);
}

Result<> replace_file(const std::filesystem::path& path, std::string_view text, Durability durability) {
  const bool sync = durability == Durability::survives_power_loss;
  const std::filesystem::path draft = path.string() + ".new";
  const auto file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file) return failure(file);
  const auto broken = [&] { return fail("cannot write {}: {}", path.string(), last_error()); };
  if (!write_whole(*file, text)) return broken();
  if ((sync && ::fsync(file->get()) != 0) || ::rename(draft.c_str(), path.c_str()) != 0) return broken();
  if (!sync) return {};
  const auto folder = open_file(path.has_parent_path() ? path.parent_path() : ".", O_RDONLY | O_DIRECTORY);
  if (!folder) return failure(folder);
  if (::fsync(folder->get()) != 0) return broken();
  return {};
}

Result<> append_to_file(const std::filesystem::path& path, std::string_view text) {
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (!file) return failure(file);
  if (!write_whole(*file, text) || ::fsync(file->get()) != 0)
    return fail("cannot write {}: {}", path.string(), last_error());
  return {};
}

Result<Descriptor> claim_folder(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) ::chmod(path.c_str(), 0700);
  if (error) return fail("cannot make the folder {}: {}", path.string(), error.message());
  auto lock = open_file(path / "lock", O_RDWR | O_CREAT);
  if (!lock) return lock;
  // A process that was just killed takes a moment to let go.
  for (int tries = 0; ::flock(lock->get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) return fail("cannot lock {}: {}", path.string(), last_error());
    if (tries == 20) return fail("{} is in use by another process", path.string());
    std::this_thread::sleep_for(50ms);
  }
  return lock;
}

}  // namespace gpumend
