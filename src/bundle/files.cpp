#include "bundle/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>

#include "platform/file.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

// A chunk is small enough to stay in the processor's cache between the passes over it.
constexpr std::size_t chunk_bytes = 128U << 10U;

void list_folder(const fs::path& folder, std::vector<std::string>& files, std::vector<std::string>& unread) {
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    std::error_code ignored;
    if (at->is_regular_file(ignored)) files.push_back(at->path());
    if (at->is_directory(ignored) && !at->is_symlink(ignored)) list_folder(at->path(), files, unread);
  }
  if (error) unread.push_back(printable(folder.string() + ": " + error.message()));
}

}  // namespace

std::string InputFile::name() const { return path == "-" ? "standard input" : printable(path); }

std::vector<InputFile> list_files(const std::vector<std::string>& paths, std::vector<std::string>& unread) {
  std::vector<InputFile> all;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    const bool folder = path != "-" && fs::is_directory(path, error);
    std::vector<std::string> files;
    if (folder) {
      list_folder(path, files, unread);
    } else {
      files.push_back(path);
    }
    if (files.empty()) unread.push_back(printable(path + ": the folder is empty"));
    std::ranges::sort(files);
    for (const std::string& file : files) {
      if (seen.insert(file).second) all.push_back({file, !folder});
    }
  }
  return all;
}

Result<ByteSource> open_bytes(const InputFile& file) {
  struct Open {
    Descriptor descriptor;
    std::array<char, chunk_bytes> chunk;
  };
  const auto open = std::make_shared<Open>();
  std::error_code error;
  const bool device = file.path != "-" && fs::is_character_file(file.path, error);
  if (file.path != "-") {
    auto opened = open_file(file.path, O_RDONLY | (device ? O_NONBLOCK : 0));
    if (!opened) return failure(opened);
    open->descriptor = std::move(*opened);
  }
  return [open, device]() -> Result<std::string_view> {
    for (;;) {
      const ssize_t size =
          ::read(open->descriptor ? open->descriptor.get() : STDIN_FILENO, open->chunk.data(), chunk_bytes);
      if (size >= 0) return std::string_view(open->chunk.data(), static_cast<std::size_t>(size));
      if (errno == EAGAIN && device) return "";  // /dev/kmsg has no end, so stop at its last record
      if (errno != EINTR && errno != EPIPE) return fail("{}", last_error());
    }
  };
}

ByteSource bytes_of(std::string_view bytes) {
  return [bytes]() mutable -> Result<std::string_view> {
    const std::string_view chunk = bytes.substr(0, chunk_bytes);
    bytes.remove_prefix(chunk.size());
    return chunk;
  };
}

}  // namespace gpumend
