#include "bundle/bundle.h"

#include "detect/evidence/reader.h"

namespace gpumend {
namespace {

constexpr std::size_t max_unread = 1000;
// The start of each file is read line by line, to learn what it is. Of thousands of files, less of each.
constexpr std::size_t usual_start = 64U << 10U;
constexpr std::size_t short_start = 4U << 10U;
constexpr std::uint64_t many_bytes = 16U << 20U;

std::size_t weight_of(const Findings& input) {
  const JobLog& job = input.job;
  std::size_t small =
      job.placement.size() + job.progress.size() + job.addresses.size() + input.hosts.size() + input.last_boot.size();
  for (const JobEvent& each : job.events) small += each.ranks.size();
  for (const Sweep& each : input.sweeps) small += 8 + each.rows.size() + each.hosts.size();
  for (const FlightDump& dump : job.dumps) {
    small += dump.groups.size();
    for (const auto& [name, ranges] : dump.members) small += ranges.size() / 16;
  }
  return input.signals.size() + input.readings.size() + input.outages.size() + job.events.size() + job.steps.size() +
         (small / 8);
}

std::string shown(std::string_view name) {
  consume(name, "/");
  return name.empty() ? "the submitted file" : std::string(name);
}

}  // namespace

Bundle::Bundle(const Catalog& catalog, UnpackLimits limits, std::size_t most_findings)
    : catalog_(&catalog), limits_(limits), most_findings_(most_findings), skimmer_(catalog) {}

void Bundle::add(const std::string& name, bool asked_for, const ByteSource& bytes) {
  const auto label = [&](const std::string& each) { return name.empty() ? shown(each) : each; };
  const auto read = [&](const std::string& file, bool member, const ByteSource& source) -> Result<> {
    if (findings_ > most_findings_)
      return fail("it was not read, since the files before it gave over {} findings", most_findings_);
    EvidenceReader reader(*catalog_, skimmer_, label(file), bytes_read_ < many_bytes ? usual_start : short_start);
    reader.expect_wrapping();
    auto chunk = source();
    const bool readable = chunk.has_value();
    for (; chunk && !chunk->empty() && reader.feed(*chunk); chunk = source()) bytes_read_ += chunk->size();
    if (readable) {
      inputs_.push_back(reader.finish());
      findings_ += weight_of(inputs_.back());
      inputs_.back().asked_for = asked_for && !member;
    }
    return chunk.map([](std::string_view) {});
  };
  const std::size_t before = inputs_.size() + unread_.size();
  const auto failed = [&](const std::string& file, const Error& error) {
    add_unread(label(file) + ": " + error.message);
  };
  if (!unpack(name, bytes, limits_, {read, failed})) outgrew_limits_ = true;
  if (asked_for && inputs_.size() + unread_.size() == before) add_unread(label(name) + ": it is empty");
}

void Bundle::add_unread(std::string_view why) {
  if (unread_.size() < max_unread) unread_.push_back(printable(why));
}

Assessment Bundle::assess(const Profile* profile) const {
  return gpumend::assess(*catalog_, inputs_, unread_, profile);
}

}  // namespace gpumend
