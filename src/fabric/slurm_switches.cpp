#include "fabric/slurm_switches.h"

#include <utility>

#include "model/host_list.h"

namespace gpumend {
namespace {

constexpr std::size_t max_links = 1'000'000;
constexpr std::size_t max_bytes_of_names = 64U << 20U;

}  // namespace

Result<> SlurmSwitches::add(const std::string& name, std::string_view children, std::string_view nodes) {
  if (!names_.insert(name).second) return fail("{} is defined twice", name);
  // scontrol lists every node below a switch beside its children.
  const bool of_nodes = children.empty();
  const std::string_view list = of_nodes ? nodes : children;
  if (list.empty() || list == "(null)") return {};
  const auto size = measure_hosts(list);
  if (!size) return failure(size);
  link_count_ += size->hosts;
  if (link_count_ > max_links) return fail("there are more than {} links", max_links);
  bytes_of_names_ += size->bytes + (size->hosts * name.size());
  if (bytes_of_names_ > max_bytes_of_names)
    return fail("the names at the ends of its links take more than {} MiB", max_bytes_of_names >> 20U);
  const auto below = expand_hosts(list);
  if (!below) return failure(below);
  for (const NodeName& child : *below) {
    links_.push_back({.near = {of_nodes ? name : child.str()},
                      .far = {of_nodes ? child.str() : name},
                      .to_host = of_nodes,
                      .source = LinkSource::slurm});
  }
  return {};
}

Result<Survey> SlurmSwitches::take_survey() {
  const std::set<std::string> names = std::exchange(names_, {});
  Survey survey{.sources = {LinkSource::slurm}};
  survey.links = std::exchange(links_, {});
  for (const Link& link : survey.links) {
    if (!names.contains(link.near.device))
      return fail("{} has the switch {}, which no line defines", link.far.device, link.near.device);
  }
  return survey;
}

}  // namespace gpumend
