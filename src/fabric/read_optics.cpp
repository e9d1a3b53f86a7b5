#include "detect/evidence/recorder.h"
#include "fabric/readers.h"

namespace gpumend {

std::string read_optics(std::string_view text) {
  static const Pattern colour = pattern(R"(^(?:\x1b\[[\d;]*m)*([^\x1b]*))");
  static const std::vector<std::tuple<Pattern, std::string_view, std::string_view>> kinds{
      {pattern(R"(^(?:Rx Power Current|Rcvr signal avg optical power|Receiver signal (?:average|OMA)))"), "receives",
       " dBm"},
      {pattern(R"(^(?:Tx Power Current|Transmit avg optical power|Laser output power$))"), "sends", " dBm"},
      {pattern(R"(^(?:Temperature \[C\]|Module temperature$))"), "is at", " C"},
      {pattern(R"(^Vendor (?:PN|Part Number)$)"), "part", ""},
      {pattern(R"(^Vendor (?:SN|Serial Number)$)"), "serial", ""}};
  std::vector<std::vector<std::string>> values(kinds.size());
  std::vector<std::string> alarms;
  for (const std::string_view line : split(text, '\n')) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = trim(line.substr(0, colon));
    std::string_view value = trim(colour.capture(trim(line.substr(colon + 1)))[1]);
    if (value == "On" && contains(key, " alarm") && alarms.size() < 4) alarms.push_back("alarm: " + printable(key, 60));
    if (value.empty() || value == "N/A") continue;
    // ethtool gives each in two units.
    if (value.ends_with(" dBm") && contains(value, "/"))
      value = split_words(trim(value.substr(value.find('/') + 1))).front();
    value = value.substr(0, value.find(" degrees"));
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (std::get<0>(kinds[i]).found_in(key) && values[i].size() < 16) values[i].push_back(printable(value, 120));
    }
  }
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const auto& [key, label, unit] = kinds[i];
    if (!values[i].empty()) parts.push_back(fmt::format("{} {}{}", label, join(values[i], ","), unit));
  }
  parts.insert(parts.end(), alarms.begin(), alarms.end());
  return join(parts, "; ");
}

}  // namespace gpumend
