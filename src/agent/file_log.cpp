#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "agent/log_source.h"
#include "detect/evidence/line_splitter.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr std::size_t chunk_bytes = 256U << 10U;
constexpr std::uint64_t tail_bytes = 256;
constexpr Duration partial_line_wait = 1s;

std::string read_at(const Descriptor& file, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

// FNV-1a, because the value is stored and so must not depend on the standard library.
std::uint64_t tail_hash(const Descriptor& file, std::uint64_t end) {
  const std::uint64_t size = std::min(end, tail_bytes);
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : read_at(file, end - size, size)) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash >> 1U;
}

std::uint64_t modified(const struct stat& info) {
  return static_cast<std::uint64_t>(info.st_mtim.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(info.st_mtim.tv_nsec);
}

class FileLog final : public LogSource {
 public:
  FileLog(std::filesystem::path path, std::filesystem::path boot_id, Descriptor changes, FileLogStart start,
          std::function<bool(std::string_view)> complete)
      : path_(std::move(path)),
        boot_id_(std::move(boot_id)),
        changes_(std::move(changes)),
        complete_(std::move(complete)),
        start_(start),
        cursor_(start.new_boot ? FileCursor() : start.cursor),
        position_(start.new_boot ? 0 : start.position) {}

  Result<bool> read(const Sink& sink) override {
    watch();
    if (!file_) {
      if (auto opened = open(); !opened) return failure(opened);
    }
    struct stat info{};
    if (::fstat(file_.get(), &info) != 0) return fail("cannot read {}: {}", path_.string(), last_error());
    if (!intact(cursor_)) rewind();
    if (read_chunk(static_cast<std::uint64_t>(info.st_size), sink)) {
      if (next_ >= cursor_.offset) cursor_.modified = modified(info);
      return false;
    }
    // After a rotation, the new file is opened only now, when the old one has been read to its end.
    struct stat named{};
    if (::stat(path_.c_str(), &named) != 0 || named.st_ino == info.st_ino) return true;
    file_ = {};
    rewind();
    return false;
  }

  [[nodiscard]] int descriptor() const override { return changes_.get(); }
  [[nodiscard]] bool needs_polling() const override { return unwatched_ || (partial_ && !partial_->judged); }
  [[nodiscard]] FileCursor cursor() const override { return cursor_; }

 private:
  struct Partial {
    std::uint64_t end = 0;
    Instant since;
    bool judged = false;
  };

  // Watching again what is already watched is harmless, and picks up whatever was replaced.
  void watch() {
    std::array<char, 4096> events;
    while (::read(changes_.get(), events.data(), events.size()) > 0) {
    }
    const auto add = [&](const std::filesystem::path& path) {
      return ::inotify_add_watch(changes_.get(), path.c_str(),
                                 IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF) >= 0;
    };
    add(path_);
    unwatched_ = !add(path_.parent_path());
    unwatched_ = !add(boot_id_.parent_path()) || unwatched_;
  }

  Result<> open() {
    auto file = open_file(path_, O_RDONLY | O_NONBLOCK);
    if (!file) return failure(file);
    struct stat info{};
    if (::fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode)) {
      return fail("{} is no longer a regular file; restart the agent", path_.string());
    }
    file_ = std::move(*file);
    const FileLogStart start = std::exchange(start_, {});
    const FileCursor& old = start.cursor;
    if (start.new_boot) {
      // A stand-in reboot may change the boot id first, and empty the file after.
      const bool untouched = modified(info) == old.modified && intact(old);
      if (untouched && !old.emptied) {
        cursor_ = {.start = old.offset, .offset = old.offset, .tail = old.tail, .modified = old.modified};
      }
    } else if (intact(cursor_)) {
      position_ = cursor_.base;
    }
    next_ = cursor_.start;
    return {};
  }

  [[nodiscard]] bool intact(const FileCursor& cursor) const {
    return cursor.offset == 0 || tail_hash(file_, cursor.offset) == cursor.tail;
  }

  void rewind() {
    cursor_ = {.base = position_, .emptied = cursor_.start == 0};
    next_ = 0;
    lines_ = {};
    partial_.reset();
  }

  // Returns whether anything was taken.
  bool read_chunk(std::uint64_t size, const Sink& sink) {
    if (size <= next_) return false;
    const std::string chunk = read_at(file_, next_, std::min<std::uint64_t>(size - next_, chunk_bytes));
    std::size_t taken = chunk.rfind('\n') + 1;
    // An earlier run may have taken a line that had no line end. A replay must count the lines as that run did.
    const bool replaying = next_ < cursor_.offset && cursor_.offset - next_ <= chunk.size();
    if (replaying) taken = cursor_.offset - next_;
    const bool unfinished = taken == 0 && (chunk.size() == chunk_bytes || abandoned(chunk));
    if (unfinished) taken = chunk.size();
    if (taken == 0) return false;

    lines_.feed(std::string_view(chunk).substr(0, taken));
    while (const auto line = lines_.next()) sink(line->text, ++position_);
    if (unfinished || replaying) {
      lines_.feed_end();
      while (const auto line = lines_.next()) sink(line->text, ++position_);
    }
    partial_.reset();
    next_ += taken;
    if (next_ > cursor_.offset) {
      cursor_.offset = next_;
      cursor_.tail = tail_hash(file_, next_);
    }
    return true;
  }

  // Whether a last line with no line end has stopped growing, and is a complete message.
  bool abandoned(std::string_view line) {
    const std::uint64_t end = next_ + line.size();
    if (!partial_ || partial_->end != end) partial_ = Partial{end, steady_clock()};
    if (partial_->judged || steady_clock() < partial_->since + partial_line_wait) return false;
    partial_->judged = true;
    return complete_(line);
  }

  std::filesystem::path path_;
  std::filesystem::path boot_id_;
  Descriptor changes_;
  std::function<bool(std::string_view)> complete_;
  FileLogStart start_;
  FileCursor cursor_;
  std::uint64_t position_;
  std::uint64_t next_ = 0;  // behind `cursor_.offset` while the start of the boot is read again
  Descriptor file_;
  LineSplitter lines_;
  std::optional<Partial> partial_;
  bool unwatched_ = false;
};

}  // namespace

Result<std::unique_ptr<LogSource>> open_file_log(const std::filesystem::path& path,
                                                 const std::filesystem::path& boot_id, FileLogStart start,
                                                 std::function<bool(std::string_view)> complete) {
  // This must fail now. If the file became readable later, lines from before enrolment would be taken for new ones.
  if (::access(path.c_str(), R_OK) != 0 && errno != ENOENT)
    return fail("cannot read {}: {}", path.string(), last_error());
  Descriptor changes(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!changes) return fail("cannot watch {}: {}", path.string(), last_error());
  return std::make_unique<FileLog>(path, boot_id, std::move(changes), start, std::move(complete));
}

}  // namespace gpumend
