#include "bundle/bundle.h"

#include "detect/evidence/reader.h"

namespace gpumend {
namespace {

constexpr std::size_t max_unread = 1000;
// The start of each file is read line by line, to learn what it is. After `many_bytes` in all, the start is shorter.
constexpr std::size_t usual_start = 64U << 10U;
constexpr std::size_t short_start = 4U << 10U;
constexpr std::uint64_t many_bytes = 16U << 20U;

std::size_t ports_in(const Sweep& sweep) {
  std::size_t ports = 0;
  for (const Rail& rail : sweep.result.rails) ports += rail.ports.size();
  return ports;
}

// About how many kilobytes the findings take.
std::size_t weight_of(const Findings& input) {
  const JobLog& job = input.job;
  std::size_t small =
      job.placement.size() + job.progress.size() + job.addresses.size() + input.hosts.size() + input.last_boot.size();
  for (const JobEvent& each : job.events) small += each.ranks.size();
  for (const Sweep& each : input.sweeps)
    small += 8 + each.result.payloads.size() + each.result.rails.size() + ports_in(each) + each.hosts.size();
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
    : catalog_(&catalog), limits_(limits), most_findings_(most_findings), filter_(catalog) {}

void Bundle::add(const std::string& name, bool asked_for, const ByteSource& bytes) {
  const auto label = [&](const std::string& file) { return name.empty() ? shown(file) : file; };
  const std::size_t before = inputs_.size() + unread_.size();
  Unpacker unpacker(name, bytes, limits_);
  while (const auto file = unpacker.next_file()) {
    const Result<> read =
        file->opened ? read_file(unpacker, label(file->name), asked_for && !file->member) : file->opened;
    if (!read && unpacker.within_limits()) add_unread(label(file->name) + ": " + read.error().message);
  }
  if (!unpacker.within_limits()) {
    outgrew_limits_ = true;
    add_unread(label(name) + ": " + unpacker.within_limits().error().message);
  }
  if (asked_for && inputs_.size() + unread_.size() == before) add_unread(label(name) + ": it is empty");
}

// If the file breaks off, what was read until then is kept, and the error is returned.
Result<> Bundle::read_file(Unpacker& unpacker, const std::string& name, bool asked_for) {
  if (findings_ > most_findings_)
    return fail("it was not read, since the files before it gave over {} findings", most_findings_);
  auto chunk = unpacker.read();
  if (!chunk) return failure(chunk);
  EvidenceReader reader(*catalog_, filter_, name, bytes_read_ < many_bytes ? usual_start : short_start);
  reader.expect_wrapping();
  for (; chunk && !chunk->empty() && reader.feed(*chunk); chunk = unpacker.read()) bytes_read_ += chunk->size();
  Findings& findings = inputs_.emplace_back(reader.finish());
  findings.asked_for = asked_for;
  findings_ += weight_of(findings);
  return chunk.map(discard);
}

void Bundle::add_unread(std::string_view why) {
  if (unread_.size() < max_unread) unread_.push_back(printable(why));
}

Assessment Bundle::assess(const Profile* profile) const {
  return gpumend::assess(*catalog_, inputs_, unread_, profile);
}

}  // namespace gpumend
