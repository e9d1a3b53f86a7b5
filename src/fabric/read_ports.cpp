// iblinkinfo and ibqueryerrors.

#include <cmath>

#include "detect/evidence/recorder.h"
#include "fabric/readers.h"

namespace gpumend {
namespace {

// "4X 53.125 Gbps", by the nominal rate of a lane.
double gbits_of(std::string_view text) {
  const auto words = split_words(text);
  if (words.size() < 2) return 0;
  const double lane = leading_number(words[1]).value_or(0);
  const double nominal = lane >= 25 ? 25 * std::round(lane / 26) : std::floor(2 * lane) / 2;
  return leading_number(words[0]).value_or(0) * nominal;
}

std::string_view sysfs_name(std::string_view counter) {
  for (const auto& [name, known] : {std::pair{"SymbolErrorCounter", "symbol_error"},
                                    {"LinkErrorRecoveryCounter", "link_error_recovery"},
                                    {"LinkDownedCounter", "link_downed"},
                                    {"PortRcvErrors", "port_rcv_errors"},
                                    {"LocalLinkIntegrityErrors", "local_link_integrity_errors"},
                                    {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors"}}) {
    if (counter == name) return known;
  }
  return {};  // the rest tell of congestion and routing, not of the cable
}

}  // namespace

Result<Survey> read_iblinkinfo(std::string_view text) {
  static const Pattern heading = pattern(R"(^Switch:? (0x\w+) )");
  static const Pattern row = pattern(R"x(^(?:(0x\w+) +(?:".*" +)?)?\d+ +(\d+)\[[^\]]*\] ==\((.*?)(\w+)/ *(\w+)\))x");
  Survey survey;
  std::string current;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (const auto parts = row.capture(line); !parts.empty()) {
      PortReport report{.state = LinkState::down, .gbits = gbits_of(parts[3])};
      if (parts[4] == "Active" && parts[5] == "LinkUp") report.state = LinkState::up;
      if (parts[5] == "Disabled") report.state = LinkState::disabled;
      // With --line, nothing says whether it is a switch's port or an adapter's.
      const std::string guid = parts[1].empty() ? current : plain_guid(parts[1]);
      survey.ports[fmt::format("{}:{}", guid, parts[2])] = report;
      if (!parts[1].empty()) survey.ports[guid] = report;
    } else if (const auto named = heading.capture(line); !named.empty()) {
      current = plain_guid(named[1]);
    } else if (const auto at = line.find("] ==("); at != std::string_view::npos && !contains(line.substr(at), ")")) {
      return fail("a row is cut off or wrapped: '{}'", printable(line, 80));
    } else if (contains(line, "] ==(") || contains(line, "Switch: 0x")) {
      survey.problems.push_back(fmt::format("this line of iblinkinfo's could not be read: '{}'", printable(line, 80)));
    }
  }
  if (survey.ports.empty()) return fail("no port of iblinkinfo's could be read");
  return survey;
}

Result<Survey> read_ibqueryerrors(std::string_view text) {
  static const Pattern row = pattern(R"(^GUID (0x\w+) port (\d+):(.*))");
  if (!contains(text, "## Summary: ")) return fail("it is cut off: ibqueryerrors ends with a summary");
  Survey survey{.counted = contains(text, "query failures") ? Counted::some : Counted::all};
  bool of_switch = false;
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.starts_with("Errors for ")) of_switch = line.starts_with("Errors for 0x");
    const auto parts = row.capture(line);
    // Skipping a counter that cannot be read would report it as 0.
    const bool is_sum = line.starts_with("GUID 0x") && contains(line, " port ALL:");
    const bool has_counters = contains(line, " == ") || line.starts_with("== ") || contains(line, "GUID 0x");
    if (parts.empty() ? has_counters && !is_sum : !line.ends_with(']') && contains(line, "[")) {
      return fail("line {} is wrapped or has an unknown prefix: '{}'", number, printable(line, 80));
    }
    if (parts.empty()) continue;
    const std::string guid = plain_guid(parts[1]);
    PortReport& report = survey.ports[of_switch ? fmt::format("{}:{}", guid, parts[2]) : guid];
    for (const std::string_view item : split(parts[3], '[')) {
      const auto words = split_words(item);
      const std::string_view name = words.size() >= 3 ? sysfs_name(words[0]) : "";
      if (!name.empty()) report.counters[std::string(name)] = leading_number(words[2]).value_or(0);
    }
  }
  if (survey.counted == Counted::some) survey.problems.emplace_back("ibqueryerrors could not ask some ports");
  return survey;
}

}  // namespace gpumend
