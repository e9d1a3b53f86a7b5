// Slurm's topology.conf, and 'scontrol show topology'.

#include <algorithm>

#include "fabric/readers.h"
#include "fabric/slurm_switches.h"

namespace gpumend {
namespace {

// Without its comment, and with no blanks around '='.
std::string bare(std::string_view line) {
  std::vector<std::string> parts;
  for (const std::string_view each : split(line.substr(0, line.find('#')), '=')) parts.emplace_back(trim(each));
  std::string text = join(parts, "=");
  std::erase(text, '"');
  return text;
}

Result<> read_line(std::string_view line, SlurmSwitches& switches) {
  // scontrol also prints the larger blocks that Slurm plans with. They repeat the nodes of the real ones.
  if (trim(line).starts_with("AggregatedBlock=")) return {};
  std::map<std::string, std::string_view> fields;
  for (const std::string_view word : split_words(line)) {
    const auto equals = word.find('=');
    if (lower(word) == "include") return fail("'Include' is not followed; name that file as a source too");
    if (equals == std::string_view::npos) return fail("'{}' is not KEY=VALUE", printable(word, 60));
    const std::string key = lower(word.substr(0, equals));
    constexpr auto known = words("switchname", "blockname", "nodes", "switches", "linkspeed", "level", "blocksizes",
                                 "blocksize", "blockindex");
    if (std::ranges::count(known, key) == 0)
      return fail("'{}' is not known; {}", printable(key, 60), suggestion(key, known));
    fields[key == "blockname" ? "switchname" : key] = word.substr(equals + 1);
  }
  if (fields.empty() || (fields.size() == 1 && fields.contains("blocksizes"))) return {};
  const std::string name = device_name(fields["switchname"]);
  if (name.empty()) return fail("it needs a SwitchName or a BlockName");
  return switches.add(name, fields["switches"], fields["nodes"]);
}

}  // namespace

Result<Survey> read_topology_conf(std::string_view text) {
  SlurmSwitches switches;
  std::string line;
  std::size_t number = 0;
  const std::string whole = std::string(text) + "\n";
  for (const std::string_view each : split(whole, '\n')) {
    ++number;
    line += bare(each);
    if (line.ends_with('\\')) {
      line.pop_back();
      continue;
    }
    if (const auto read = read_line(std::exchange(line, ""), switches); !read)
      return fail("line {}: {}", number, read.error().message);
  }
  return switches.take_survey();
}

}  // namespace gpumend
