#include "fabric/readers.h"

#include <algorithm>

#include "evidence/recorder.h"
#include "inventory/table.h"

namespace gpumend {
namespace {

Result<Survey> read_any(std::string_view text, std::string_view host) {
  static const Pattern discovered = pattern(R"((?m)^\s*(?:(?:Switch|Ca)\s+\d+ "[SH]-|(?:SW|CA) +\d+ +\d+ 0x))");
  static const Pattern declared = pattern(R"((?im)^\s*(?:Switch|Block)Name\s*=)");
  if (trim(text).empty()) return fail("it is empty");
  if (discovered.found_in(text)) return read_ibnetdiscover(text);
  if (contains(text, "] ==(")) return read_iblinkinfo(text);
  if (contains(text, "## Summary: ") || contains(text, "Errors for ")) return read_ibqueryerrors(text);
  if (contains(text, "LLDP neighbors:") || contains(text, ".via=") || contains(text, ", via: "))
    return read_lldp(text, host);
  if (declared.found_in(text)) return read_topology_conf(text);
  if (contains(text, "\"lldp\"") || contains(text, "<lldp")) return fail("run lldpctl with '-f keyvalue'");
  return fail("it is from none of ibnetdiscover, iblinkinfo, ibqueryerrors, lldpctl and topology.conf: '{}'",
              printable(trim(text), 60));
}

}  // namespace

std::string plain_guid(std::string_view text) {
  const std::string squeezed_text = squeezed(text);
  std::string_view digits = squeezed_text;
  consume(digits, "0x");
  const auto number = to_number<std::uint64_t>(digits, 16);
  return number > 0U ? fmt::format("0x{:016x}", number.value_or(0)) : "";
}

std::string device_name(std::string_view text) {
  std::string name;
  for (const char c : trim(text).substr(0, 200)) {
    const bool plain = !squeezed({&c, 1}).empty();
    if (plain || (!name.empty() && name.back() != '-')) name += plain || c == '.' || c == '_' ? c : '-';
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

void add_to(Survey& survey, Survey more) {
  std::ranges::move(more.links, std::back_inserter(survey.links));
  std::ranges::move(more.problems, std::back_inserter(survey.problems));
  if (!more.origin.empty()) survey.origin = more.origin;
  survey.sources.merge(more.sources);
  survey.seen.merge(more.seen);
  survey.bridges.merge(more.bridges);
  for (const auto& [key, report] : more.ports) {
    PortReport& known = survey.ports[key];
    if (report.state) known.state = report.state;
    if (report.gbits > 0) known.gbits = report.gbits;
    for (const auto& [name, value] : report.counters) known.counters[name] = value;
  }
  if (more.counted != Counted::none && survey.counted != Counted::some) survey.counted = more.counted;
}

Result<> read_survey(std::string_view text, std::string_view host, Survey& survey) {
  return read_any(as_plain_utf8(text), host).map([&](Survey more) { add_to(survey, std::move(more)); });
}

}  // namespace gpumend
