#include "bundle/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

namespace gpumend {
namespace {

constexpr std::size_t telling_bytes = 512;
constexpr std::size_t unpacked_chunk_bytes = 128U << 10U;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;
using Support = int (*)(archive*);

// Only the one filter or format is turned on, so that each layer counts against the depth.
struct Packing {
  Support support = nullptr;
  bool has_members = false;
};

Packing packing_of(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return {archive_read_support_filter_gzip};
  if (start.starts_with("\xfd\x37zXZ")) return {archive_read_support_filter_xz};
  if (start.starts_with("\x28\xb5\x2f\xfd")) return {archive_read_support_filter_zstd};
  if (start.starts_with("BZh") && start.size() > 10 && start.substr(4, 6) == "1AY&SY")
    return {archive_read_support_filter_bzip2};
  if (start.starts_with("PK\x03\x04")) return {archive_read_support_format_zip_streamable, true};
  if (start.size() > 262 && start.substr(257, 5) == "ustar") return {archive_read_support_format_tar, true};
  return {};
}

// A source whose start can be looked at first.
class Peeked {
 public:
  explicit Peeked(const ByteSource& source) : source_(&source) {
    while (start_.size() < telling_bytes) {
      next_ = source();
      if (!next_ || next_->empty()) break;
      const std::string_view taken = next_->substr(0, telling_bytes - start_.size());
      start_ += taken;
      next_->remove_prefix(taken.size());
    }
    ended_ = next_ && start_.size() < telling_bytes;
  }

  [[nodiscard]] std::string_view start() const { return start_; }

  Result<std::string_view> operator()() {
    if (!std::exchange(started_, true) && !start_.empty()) return start_;
    if (!next_ || ended_) return next_;
    return next_->empty() ? (*source_)() : std::exchange(*next_, {});
  }

 private:
  const ByteSource* source_;
  std::string start_;
  Result<std::string_view> next_;
  bool started_ = false;
  bool ended_ = false;
};

class Unpacker {
 public:
  Unpacker(const UnpackLimits& limits, const UnpackVisitor& visitor) : limits_(&limits), visitor_(&visitor) {}

  void run(const std::string& name, const ByteSource& input) {
    visit(name, false, 0, [&] {
      auto bytes = input();
      packed_ += bytes ? bytes->size() : 0;
      return bytes;
    });
    if (!within_limits_) visitor_->failed(name, within_limits_.error());
  }

  [[nodiscard]] bool within_limits() const { return within_limits_.has_value(); }

 private:
  struct Feed {
    Peeked* source;
    Result<> result;
  };

  void visit(const std::string& name, bool member, unsigned depth, const ByteSource& source) {
    Peeked peeked(source);
    const Packing packing = packing_of(peeked.start());
    const Result<> done = packing.support == nullptr ? visitor_->file(name, member, std::ref(peeked))
                                                     : open(name, member, depth, packing, peeked);
    if (!done && within_limits_) visitor_->failed(name, done.error());
  }

  Result<> open(const std::string& name, bool member, unsigned depth, const Packing& packing, Peeked& source) {
    const Archive reader(archive_read_new(), archive_read_free);
    // With a warning, libarchive would run an outside program to do it.
    if (!reader || packing.support(reader.get()) != ARCHIVE_OK) return fail("this build cannot unpack it");
    if (!packing.has_members) {
      archive_read_support_format_raw(reader.get());
      archive_read_support_format_empty(reader.get());
    }
    Feed feed{&source};
    const auto broken = [&] {
      const char* why = archive_error_string(reader.get());
      return feed.result
                 ? fail("it is cut off, damaged or encrypted ({})", printable(why != nullptr ? why : "unreadable", 100))
                 : failure(feed.result);
    };
    if (archive_read_open(reader.get(), &feed, nullptr, supply, nullptr) != ARCHIVE_OK) return broken();
    if (!packing.has_members && archive_filter_count(reader.get()) < 2) return broken();
    // libarchive peels layers of one kind all at once.
    depth += static_cast<unsigned>(std::max(1, archive_filter_count(reader.get()) - 1));
    if (depth > limits_->depth) return fail("it is packed more than {} layers deep", limits_->depth);

    std::string chunk(unpacked_chunk_bytes, '\0');
    bool sound = true;
    const ByteSource contents = [&]() -> Result<std::string_view> {
      const auto size = within_limits_ ? archive_read_data(reader.get(), chunk.data(), chunk.size()) : 0;
      sound = sound && size >= 0;
      if (size < 0) return broken();
      return count(static_cast<std::uint64_t>(size)).map([&] {
        return std::string_view(chunk).substr(0, static_cast<std::size_t>(size));
      });
    };
    for (archive_entry* entry = nullptr; within_limits_ && sound;) {
      const int status = archive_read_next_header(reader.get(), &entry);
      if (status == ARCHIVE_EOF) break;
      if (status < ARCHIVE_WARN) return broken();
      if (++files_ > limits_->files) within_limits_ = fail("it holds more than {} files", limits_->files);
      if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) continue;
      const char* path = archive_entry_pathname(entry);
      std::string_view inner = path != nullptr ? path : "?";
      consume(inner, "./");
      visit(packing.has_members ? fmt::format("{}/{}", name, printable(inner, 300)) : name,
            member || packing.has_members, depth, contents);
      // What the visitor left would be unpacked to pass it, so it counts too.
      for (auto rest = packing.has_members && sound ? contents() : ""; rest && !rest->empty();) rest = contents();
    }
    return {};
  }

  Result<> count(std::uint64_t bytes) {
    unpacked_ += bytes;
    if (within_limits_ && unpacked_ > limits_->allowance + (limits_->ratio * packed_)) {
      within_limits_ = limits_->ratio == 0
                           ? fail("it unpacks to more than {} MiB, so the rest was not read", limits_->allowance >> 20U)
                           : fail(
                                 "it unpacks to more than {} MiB and {} times its size, so the rest was not read; if "
                                 "that is right, unpack it into standard input",
                                 limits_->allowance >> 20U, limits_->ratio);
    }
    return within_limits_;
  }

  static la_ssize_t supply(archive* reader, void* data, const void** buffer) {
    Feed& feed = *static_cast<Feed*>(data);
    const auto bytes = (*feed.source)();
    if (!bytes) {
      feed.result = failure(bytes);
      archive_set_error(reader, EIO, "read error");
      return ARCHIVE_FATAL;
    }
    *buffer = std::to_address(bytes->begin());
    return static_cast<la_ssize_t>(bytes->size());
  }

  const UnpackLimits* limits_;
  const UnpackVisitor* visitor_;
  Result<> within_limits_;
  std::uint64_t packed_ = 0;
  std::uint64_t unpacked_ = 0;
  std::uint64_t files_ = 0;
};

}  // namespace

bool unpack(const std::string& name, const ByteSource& input, const UnpackLimits& limits,
            const UnpackVisitor& visitor) {
  Unpacker unpacker(limits, visitor);
  unpacker.run(name, input);
  return unpacker.within_limits();
}

}  // namespace gpumend
