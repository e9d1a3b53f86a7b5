// Slurm's topology.conf, and 'scontrol show topology'. A block is taken for a switch.

#include <algorithm>

#include "fabric/readers.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

constexpr std::size_t max_links = 1'000'000;
constexpr std::size_t max_bytes_of_names = 64U << 20U;

// Without its comment, and with no blanks around '='.
std::string bare(std::string_view line) {
  std::vector<std::string> parts;
  for (const std::string_view each : split(line.substr(0, line.find('#')), '=')) parts.emplace_back(trim(each));
  std::string text = join(parts, "=");
  std::erase(text, '"');
  return text;
}

Result<> read_line(std::string_view line, Survey& survey, std::size_t& bytes_of_names) {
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
  if (!survey.seen.insert(name).second) return fail("{} is defined twice", name);
  // scontrol lists every node below a switch beside its children.
  const bool of_nodes = fields["switches"].empty();
  const std::string_view list = fields[of_nodes ? "nodes" : "switches"];
  if (list.empty() || list == "(null)") return {};
  const auto size = measure_hosts(list);
  if (!size) return failure(size);
  if (survey.links.size() + size->hosts > max_links) return fail("there are more than {} links", max_links);
  bytes_of_names += size->bytes + (size->hosts * name.size());
  if (bytes_of_names > max_bytes_of_names)
    return fail("the names at the ends of its links take more than {} MiB", max_bytes_of_names >> 20U);
  const auto children = expand_hosts(list);
  if (!children) return failure(children);
  for (const NodeName& child : *children) {
    survey.links.push_back({.near = {of_nodes ? name : child.str()},
                            .far = {of_nodes ? child.str() : name},
                            .to_host = of_nodes,
                            .source = LinkSource::slurm});
  }
  return {};
}

}  // namespace

Result<Survey> read_topology_conf(std::string_view text) {
  Survey survey{.sources = {LinkSource::slurm}};
  std::string line;
  std::size_t number = 0;
  std::size_t bytes_of_names = 0;
  const std::string whole = std::string(text) + "\n";
  for (const std::string_view each : split(whole, '\n')) {
    ++number;
    line += bare(each);
    if (line.ends_with('\\')) {
      line.pop_back();
      continue;
    }
    if (const auto read = read_line(std::exchange(line, ""), survey, bytes_of_names); !read)
      return fail("line {}: {}", number, read.error().message);
  }
  for (const Link& link : survey.links) {
    if (!survey.seen.contains(link.near.device))
      return fail("{} has the switch {}, which no line defines", link.far.device, link.near.device);
  }
  survey.seen.clear();
  return survey;
}

}  // namespace gpumend
