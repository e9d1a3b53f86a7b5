#include "bundle/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace gpumend {
namespace {

constexpr std::size_t signature_bytes = 512;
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

// A stream of bytes whose start can be looked at before it is read.
class PeekedSource {
 public:
  explicit PeekedSource(ByteSource source) : source_(std::move(source)) {
    while (start_.size() < signature_bytes) {
      next_ = source_();
      if (!next_ || next_->empty()) break;
      const std::string_view taken = next_->substr(0, signature_bytes - start_.size());
      start_ += taken;
      next_->remove_prefix(taken.size());
    }
    ended_ = next_ && start_.size() < signature_bytes;
  }

  [[nodiscard]] std::string_view start() const { return start_; }

  Result<std::string_view> read() {
    if (!std::exchange(started_, true) && !start_.empty()) return start_;
    if (!next_ || ended_) return next_;
    return next_->empty() ? source_() : std::exchange(*next_, {});
  }

 private:
  ByteSource source_;
  std::string start_;
  Result<std::string_view> next_;
  bool started_ = false;
  bool ended_ = false;
};

// Counts the files and bytes of one input against the limits.
class Quota {
 public:
  explicit Quota(const UnpackLimits& limits) : limits_(limits) {}

  [[nodiscard]] const Result<>& within_limits() const { return within_limits_; }
  [[nodiscard]] unsigned max_depth() const { return limits_.depth; }

  void count_packed(std::uint64_t bytes) { packed_ += bytes; }

  void count_file() {
    if (++files_ > limits_.files) within_limits_ = fail("it holds more than {} files", limits_.files);
  }

  void count_unpacked(std::uint64_t bytes) {
    unpacked_ += bytes;
    if (!within_limits_ || unpacked_ <= limits_.allowance + (limits_.ratio * packed_)) return;
    within_limits_ = limits_.ratio == 0
                         ? fail("it unpacks to more than {} MiB, so the rest was not read", limits_.allowance >> 20U)
                         : fail(
                               "it unpacks to more than {} MiB and {} times its size, so the rest was not read; if "
                               "that is right, unpack it into standard input",
                               limits_.allowance >> 20U, limits_.ratio);
  }

 private:
  UnpackLimits limits_;
  Result<> within_limits_;
  std::uint64_t packed_ = 0;
  std::uint64_t unpacked_ = 0;
  std::uint64_t files_ = 0;
};

// The input, or an entry of an archive in it. It may be a plain file, or another archive.
struct PackedEntry {
  std::string name;
  bool member = false;
  unsigned depth = 0;  // how many layers of packing are around it
  PeekedSource source;
};

// One layer of packing: an archive with members, or a compressed file, which reads as an archive with one entry.
class ArchiveReader {
 public:
  ArchiveReader(PackedEntry own, const Packing& packing, Quota& quota)
      : own_(std::move(own)), packing_(packing), quota_(&quota) {}
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader() = default;

  [[nodiscard]] const std::string& name() const { return own_.name; }

  Result<> open() {
    // libarchive returns a warning where it would run an outside program to unpack, which is not allowed.
    if (!reader_ || packing_.support(reader_.get()) != ARCHIVE_OK) return fail("this build cannot unpack it");
    if (!packing_.has_members) {
      archive_read_support_format_raw(reader_.get());
      archive_read_support_format_empty(reader_.get());
    }
    if (archive_read_open(reader_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) return broken();
    if (!packing_.has_members && archive_filter_count(reader_.get()) < 2) return broken();
    // libarchive removes all the layers of one kind at once.
    own_.depth += static_cast<unsigned>(std::max(1, archive_filter_count(reader_.get()) - 1));
    if (own_.depth > quota_->max_depth()) return fail("it is packed more than {} layers deep", quota_->max_depth());
    chunk_.resize(unpacked_chunk_bytes);
    return {};
  }

  // Moves on to the next regular file. Returns nothing at the end.
  Result<std::optional<PackedEntry>> next_entry() {
    // libarchive would unpack the rest of the last entry to get past it, so that rest counts against the limits too.
    if (std::exchange(in_entry_, false) && packing_.has_members && !damaged_) {
      for (auto rest = read(); rest && !rest->empty();) rest = read();
    }
    for (archive_entry* entry = nullptr; quota_->within_limits() && !damaged_;) {
      const int status = archive_read_next_header(reader_.get(), &entry);
      if (status == ARCHIVE_EOF) break;
      if (status < ARCHIVE_WARN) return broken();
      quota_->count_file();
      if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) continue;
      const char* path = archive_entry_pathname(entry);
      std::string_view inner = path != nullptr ? path : "?";
      consume(inner, "./");
      in_entry_ = true;
      return PackedEntry{packing_.has_members ? fmt::format("{}/{}", own_.name, printable(inner, 300)) : own_.name,
                         own_.member || packing_.has_members, own_.depth, PeekedSource([this] { return read(); })};
    }
    return std::nullopt;
  }

 private:
  Result<std::string_view> read() {
    const auto size = quota_->within_limits() ? archive_read_data(reader_.get(), chunk_.data(), chunk_.size()) : 0;
    damaged_ = damaged_ || size < 0;
    if (size < 0) return broken();
    quota_->count_unpacked(static_cast<std::uint64_t>(size));
    if (!quota_->within_limits()) return failure(quota_->within_limits());
    return std::string_view(chunk_).substr(0, static_cast<std::size_t>(size));
  }

  [[nodiscard]] tl::unexpected<Error> broken() const {
    if (!supplied_) return failure(supplied_);
    const char* why = archive_error_string(reader_.get());
    return fail("it is cut off, damaged or encrypted ({})", printable(why != nullptr ? why : "unreadable", 100));
  }

  // libarchive calls this when it needs more packed bytes.
  static la_ssize_t supply(archive* reader, void* data, const void** buffer) {
    ArchiveReader& self = *static_cast<ArchiveReader*>(data);
    const auto bytes = self.own_.source.read();
    if (!bytes) {
      self.supplied_ = failure(bytes);
      archive_set_error(reader, EIO, "read error");
      return ARCHIVE_FATAL;
    }
    *buffer = std::to_address(bytes->begin());
    return static_cast<la_ssize_t>(bytes->size());
  }

  PackedEntry own_;
  Packing packing_;
  Quota* quota_;
  Result<> supplied_;
  std::string chunk_;
  bool in_entry_ = false;
  bool damaged_ = false;
  Archive reader_{archive_read_new(), archive_read_free};
};

}  // namespace

struct Unpacker::State {
  Quota quota;
  std::optional<PackedEntry> input;                    // until `next_file` is first called
  std::vector<std::unique_ptr<ArchiveReader>> layers;  // each reads an entry of the one before it
  std::optional<PeekedSource> file;
};

Unpacker::Unpacker(std::string name, ByteSource input, const UnpackLimits& limits)
    : state_(std::make_unique<State>(State{Quota(limits)})) {
  ByteSource counted_input = [source = std::move(input), quota = &state_->quota] {
    auto bytes = source();
    if (bytes) quota->count_packed(bytes->size());
    return bytes;
  };
  state_->input = PackedEntry{.name = std::move(name), .source = PeekedSource(std::move(counted_input))};
}

Unpacker::~Unpacker() = default;

std::optional<Unpacker::File> Unpacker::next_file() {
  auto& layers = state_->layers;
  const auto leave_layer = [&](Result<> why) {
    File archive{.name = layers.back()->name(), .opened = std::move(why)};
    layers.pop_back();
    return archive;
  };
  state_->file.reset();
  for (std::optional<PackedEntry> entry = std::exchange(state_->input, {}); entry || !layers.empty();) {
    if (entry) {
      const Packing packing = packing_of(entry->source.start());
      if (packing.support == nullptr) {
        state_->file = std::move(entry->source);
        return File{std::move(entry->name), entry->member};
      }
      layers.push_back(std::make_unique<ArchiveReader>(std::move(*entry), packing, state_->quota));
      if (auto opened = layers.back()->open(); !opened) return leave_layer(std::move(opened));
    }
    auto next = layers.back()->next_entry();
    if (!next) return leave_layer(failure(next));
    entry = std::move(*next);
    if (!entry) layers.pop_back();
  }
  return std::nullopt;
}

Result<std::string_view> Unpacker::read() { return state_->file ? state_->file->read() : std::string_view(); }

const Result<>& Unpacker::within_limits() const { return state_->quota.within_limits(); }

}  // namespace gpumend
