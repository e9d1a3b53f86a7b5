#include "bundle/zip_writer.h"

#include <archive.h>
#include <archive_entry.h>

namespace gpumend {

struct ZipWriter::State {
  [[nodiscard]] Result<> check(bool done) const {
    if (bytes.size() > limit)
      return fail("the evidence is larger than {} MiB when packed; send the ends of the logs", limit >> 20U);
    if (!done) return fail("the evidence could not be packed");
    return {};
  }

  std::size_t limit = 0;
  std::string bytes;
  std::unique_ptr<archive, int (*)(archive*)> writer{archive_write_new(), archive_write_free};
};

ZipWriter::ZipWriter(std::size_t limit) : state_(std::make_unique<State>()) {
  state_->limit = limit;
  const auto take = [](archive*, void* bytes, const void* more, std::size_t size) {
    static_cast<std::string*>(bytes)->append(static_cast<const char*>(more), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_set_format_zip(state_->writer.get());
  archive_write_set_bytes_per_block(state_->writer.get(), 0);
  archive_write_open(state_->writer.get(), &state_->bytes, nullptr, take, nullptr);
}

ZipWriter::~ZipWriter() = default;

Result<> ZipWriter::add(const std::string& name, const ByteSource& bytes) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0600);
  Result<> done = state_->check(archive_write_header(state_->writer.get(), entry.get()) >= ARCHIVE_WARN);
  while (done) {
    const auto chunk = bytes();
    if (!chunk) return failure(chunk);
    if (chunk->empty()) break;
    done = state_->check(archive_write_data(state_->writer.get(), std::to_address(chunk->begin()), chunk->size()) >= 0);
  }
  return done;
}

Result<std::string> ZipWriter::finish() {
  return state_->check(archive_write_close(state_->writer.get()) == ARCHIVE_OK).map([&] {
    return std::move(state_->bytes);
  });
}

}  // namespace gpumend
