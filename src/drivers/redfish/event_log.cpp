#include "drivers/redfish/event_log.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "model/request.h"

namespace gpumend {
namespace {

constexpr std::size_t entries_per_log = 300;
constexpr std::size_t max_log_bytes = max_saved_evidence_bytes * 9 / 10;

// Journals, dumps, consoles and records of who logged in are large, and say nothing of the hardware.
bool tells_of_hardware(const std::string& log) {
  return std::ranges::none_of(words("journal", "dump", "audit", "postcode", "hostlogger", "maintenance"),
                              [&](std::string_view word) { return contains(lower(id_of(log)), word); });
}

// The latest entries of a long log are at one of its ends, so the middle is not read.
void skip_to_end(std::string& link, const Document& count) {
  constexpr std::string_view key = "skip=";
  if (!contains(link, key) || !count.is_number_unsigned()) return;
  const std::size_t start = link.find(key) + key.size();
  const std::size_t length = std::min(link.find_first_not_of("0123456789", start), link.size()) - start;
  const auto next = to_number<std::size_t>(link.substr(start, length));
  if (next && *next + entries_per_log < count.get<std::size_t>())
    link.replace(start, length, std::to_string(count.get<std::size_t>() - entries_per_log));
}

Result<> read_one_log(RedfishService& service, const std::string& log, std::vector<std::string>& lines,
                      const CallLimits& limits) {
  std::vector<std::pair<std::string, std::string>> entries;  // when, and what
  const auto take = [&](const Document& page, std::string& next_link) {
    for (const Document& entry : list_at(page, {"Members"})) {
      Document kept = Document::object();
      for (const char* key : {"@odata.id", "Created", "Severity", "MessageSeverity", "Message", "MessageId",
                              "MessageArgs", "SensorType", "SensorNumber", "EntryCode", "Resolved"}) {
        if (entry.contains(key)) kept[key] = entry[key];
      }
      entries.emplace_back(text_at(entry, {"Created"}), dump_document(kept));
    }
    if (entries.size() >= entries_per_log) skip_to_end(next_link, at(page, {"Members@odata.count"}));
  };
  Result<> read = service.body_of(log, limits).and_then([&](const Document& found) {
    return service.read_pages(link_at(found, {"Entries"}), take, limits);
  });
  std::ranges::stable_sort(entries, {}, &std::pair<std::string, std::string>::first);
  for (auto& entry : std::span(entries).last(std::min(entries.size(), entries_per_log)))
    lines.push_back(std::move(entry.second));
  return read;
}

}  // namespace

Result<std::string> read_redfish_logs(RedfishService& service, const std::vector<std::string>& systems,
                                      const CallLimits& limits) {
  std::vector<std::string> owners =
      service.members("/redfish/v1/Managers", limits).value_or(std::vector<std::string>());
  owners.insert(owners.end(), systems.begin(), systems.end());
  std::vector<std::string> lines;
  Result<> read = fail("the BMC {} has no event log", service.name());
  for (const std::string& owner : owners) {
    const std::string logs = link_at(service.body_of(owner, limits).value_or(Document()), {"LogServices"});
    if (logs.empty()) continue;
    for (const std::string& log : service.members(logs, limits).value_or(std::vector<std::string>())) {
      if (!tells_of_hardware(log)) continue;
      if (Result<> one = read_one_log(service, log, lines, limits); !read) read = std::move(one);
    }
  }
  if (!read && lines.empty()) return failure(read);
  std::size_t bytes = 0;
  std::erase_if(lines, [&](const std::string& line) { return (bytes += line.size() + 2) > max_log_bytes; });
  return fmt::format("{{\"@odata.type\": \"#LogEntryCollection.LogEntryCollection\", \"Members\": [\n{}\n]}}\n",
                     join(lines, ",\n"));
}

}  // namespace gpumend
