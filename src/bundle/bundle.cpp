#include "bundle/bundle.h"

#include "evidence/reader.h"

namespace gpumend {
namespace {

constexpr std::size_t max_unread = 1000;
// The start of each file is read line by line, to learn what it is. Of thousands of files, less of each.
constexpr std::size_t usual_start = 64U << 10U;
constexpr std::size_t short_start = 4U << 10U;
constexpr std::uint64_t many_bytes = 16U << 20U;

std::string shown(std::string_view name) {
  consume(name, "/");
  return name.empty() ? "the submitted file" : std::string(name);
}

}  // namespace

Bundle::Bundle(const Catalog& catalog, UnpackLimits limits)
    : catalog_(&catalog), limits_(limits), skimmer_(keywords(catalog)) {}

void Bundle::add(const std::string& name, bool asked_for, const ByteSource& bytes) {
  const auto label = [&](const std::string& each) { return name.empty() ? shown(each) : each; };
  const auto read = [&](const std::string& file, bool member, const ByteSource& source) -> Result<> {
    EvidenceReader reader(*catalog_, skimmer_, label(file), bytes_read_ < many_bytes ? usual_start : short_start);
    auto chunk = source();
    const bool readable = chunk.has_value();
    for (; chunk && !chunk->empty() && reader.feed(*chunk); chunk = source()) bytes_read_ += chunk->size();
    if (readable) {
      inputs_.push_back(reader.finish());
      inputs_.back().asked_for = asked_for && !member;
    }
    return chunk.map([](std::string_view) {});
  };
  const std::size_t before = inputs_.size() + unread_.size();
  unpack(name, bytes, limits_,
         {read, [&](const std::string& file, const Error& error) { add_unread(label(file) + ": " + error.message); }});
  if (asked_for && inputs_.size() + unread_.size() == before) add_unread(label(name) + ": it is empty");
}

void Bundle::add_unread(std::string_view why) {
  if (unread_.size() < max_unread) unread_.push_back(printable(why));
}

Assessment Bundle::assess(const Profile* profile) const {
  return gpumend::assess(*catalog_, inputs_, unread_, profile);
}

}  // namespace gpumend
