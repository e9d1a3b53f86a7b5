// Slurm's topology.yaml: a list of topologies, which partitions choose from. Only trees and blocks name switches.
// Unknown keys are let through, since each release of Slurm adds some.

#include <algorithm>

#include "codec/yaml/document.h"
#include "fabric/readers.h"
#include "fabric/slurm_switches.h"

namespace gpumend {
namespace {

std::string host_list_at(const yaml::Value& entry, std::string_view key) {
  const auto list = entry.find(key);
  return !list || list->is_null() ? "" : list->text();
}

Survey read_one_topology(const yaml::Value& topology, SlurmSwitches& switches) {
  const auto add_each = [&](std::string_view kind, std::string_view list_key, std::string_view name_key) {
    const auto section = topology.find(kind);
    const auto list = section && !section->is_null() ? section->find(list_key) : std::nullopt;
    if (!list || list->is_null()) return;
    for (const yaml::Value& entry : list->items()) {
      const std::string name = device_name(entry.at(name_key).text());
      if (name.empty()) entry.reject("it needs a name");
      if (const auto added = switches.add(name, host_list_at(entry, "children"), host_list_at(entry, "nodes")); !added)
        entry.reject(added.error().message);
    }
  };
  add_each("tree", "switches", "switch");
  add_each("block", "blocks", "block");
  return topology.require(switches.take_survey());
}

bool is_cluster_default(const yaml::Value& topology) {
  const auto flag = topology.find("cluster_default");
  return flag && flag->boolean();
}

// Two topologies may be two views of the same nodes, or use one name for different switches. So one is added only if
// it shares no name with those before it.
void add_if_apart(Survey& all, std::set<std::string>& names, const std::string& topology, Survey survey) {
  const auto is_known = [&](const Link& link) {
    return names.contains(link.near.device) || names.contains(link.far.device);
  };
  const auto has_new_node = [&](const Link& link) { return link.to_host && !names.contains(link.far.device); };
  if (std::ranges::none_of(survey.links, is_known)) {
    for (const Link& link : survey.links) names.insert({link.near.device, link.far.device});
    add_to(all, std::move(survey));
  } else if (std::ranges::any_of(survey.links, has_new_node)) {
    all.problems.push_back(
        fmt::format("the topology {} is not used, although it has nodes of its own: it shares a node or a switch's "
                    "name with another",
                    printable(topology, 60)));
  }
}

}  // namespace

Result<Survey> read_topology_yaml(std::string_view text) {
  Survey all;
  const auto read = yaml::read({"topology.yaml", std::string(text)}, [&](const yaml::Value& top) {
    std::vector<yaml::Value> topologies = top.items();
    std::ranges::stable_partition(topologies, is_cluster_default);
    SlurmSwitches switches;
    std::set<std::string> names;
    for (const yaml::Value& topology : topologies)
      add_if_apart(all, names, topology.at("topology").text(), read_one_topology(topology, switches));
  });
  if (!read) return failure(read);
  if (all.links.empty()) return fail("none of its topologies is a tree or has blocks with nodes, so it names no link");
  return all;
}

}  // namespace gpumend
