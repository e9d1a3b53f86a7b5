#include "detect/evidence/origins.h"

#include <algorithm>

#include "base/text.h"
#include "detect/evidence/file_names.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

constexpr std::size_t max_origins = 20000;
constexpr std::size_t max_name_bytes = 253;

// Shortens a path to fit in a host's name. It keeps the end, where paths differ most.
std::string stand_in(std::string_view kind, std::string_view name, std::string_view host) {
  constexpr std::size_t kept = 150;
  name.remove_prefix(name.size() - std::min(name.size(), kept));
  return printable(fmt::format("{} {}{}{}", kind, name, host.empty() ? "" : " of ", host), max_name_bytes);
}

// A list that was too long to keep whole ends in dots.
bool is_list(std::string_view host) {
  return host.find_first_of("[,") != std::string_view::npos && !is_stand_in(host) && !host.ends_with("...");
}

// clush and dshbak print identical output only once, under a list of the hosts. Each host gets a copy, unless that
// would give more than `most`. The findings then stay under the list's name.
template <class T, class HostOf>
void copy_to_each_host(std::vector<T>& all, std::size_t most, const HostOf& host_of) {
  const std::size_t count = all.size();
  for (std::size_t first = 0; first < count; ++first) {
    const std::string& list = host_of(all[first]);
    if (!is_list(list)) continue;
    const auto hosts = expand_at_most(list, most + 1 - std::min(most, all.size()));
    if (!hosts || hosts->empty()) continue;
    host_of(all[first]) = hosts->front().str();
    for (const NodeName& host : std::span(*hosts).subspan(1)) {
      T copy = all[first];
      host_of(copy) = host.str();
      all.push_back(std::move(copy));
    }
  }
}

}  // namespace

std::string Origins::name_for(const Labels& labels) {
  const std::string task = labels.task ? fmt::format("task {}", *labels.task) : "";
  std::string_view within = labels.host.empty() ? task : labels.host;
  if (within.empty()) within = labels.heading;
  if (labels.file.empty() && labels.pod.empty()) {
    // In "gpu01: main: " the second word may be a container's or a stream's, which every host has.
    if (!labels.host.empty() && could_be_host(labels.sender) && labels.sender != labels.host &&
        std::ranges::none_of(labels.host, is_digit)) {
      return printable(fmt::format("{} of {}", labels.host, labels.sender), max_name_bytes);
    }
    return std::string(within);
  }
  std::string name = labels.pod.empty() ? stand_in("file", labels.file, within) : stand_in("pod", labels.pod, within);
  if (files_.size() < max_origins && !files_.contains(name) && (task.empty() || !labels.host.empty())) {
    // The prompt above a kubectl command does not name the host of its pods.
    files_[name] = labels.pod.empty() ? File{std::string(labels.file), printable(labels.host, max_name_bytes),
                                             std::string(labels.heading)}
                                      : File{.host = printable(labels.host, max_name_bytes)};
  }
  return name;
}

void Origins::note_host(const std::string& name, std::string_view host) {
  if (name == host || named_in_lines_.size() >= max_origins) return;
  const auto [known, fresh] = named_in_lines_.try_emplace(name);
  if (fresh) {
    known->second = printable(host, max_name_bytes);
  } else if (known->second != host) {
    known->second.clear();
  }
}

std::map<std::string, std::string> Origins::final_names() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [name, file] : files_) paths.push_back(file.path);
  const std::vector<std::string> in_paths = hosts_in_paths(paths);
  std::map<std::string, std::string> names;
  auto in_path = in_paths.begin();
  for (const auto& [name, file] : files_) {
    std::string host = file.host.empty() ? *in_path : file.host;
    // Files under one prompt may have been collected from other hosts, unless they are that host's own logs.
    if (host.empty() && (files_.size() == 1 || file.path.starts_with("/var/log/"))) host = file.heading;
    // Files with no host may each come from a different one, so they are kept apart.
    if (!host.empty() || files_.size() == 1) names[name] = host;
    ++in_path;
  }
  for (const auto& [name, host] : named_in_lines_) {
    if (!host.empty()) names[name] = host;
  }
  return names;
}

void Origins::rename_in(Findings& findings) const {
  const auto names = final_names();
  const auto rename = [&](std::string& host) {
    if (const auto known = names.find(host); known != names.end()) host = known->second;
  };
  for (Signal& each : findings.signals) rename(each.host);
  for (Reading& each : findings.readings) rename(each.host);
  for (LinkOutage& each : findings.outages) rename(each.start.host);
  for (const auto& [name, host] : names) {
    if (findings.hosts.erase(name) > 0 && !host.empty()) findings.hosts.insert(host);
  }
  copy_to_each_host(findings.signals, max_signals_per_input, [](Signal& each) -> std::string& { return each.host; });
  copy_to_each_host(findings.outages, max_signals_per_input,
                    [](LinkOutage& each) -> std::string& { return each.start.host; });
  copy_to_each_host(findings.job.events, max_signals_per_input,
                    [](JobEvent& each) -> std::string& { return each.signal.host; });
  // A host's readings are judged together, so either all lists of hosts are expanded or none is.
  std::size_t readings = 0;
  for (const Reading& each : findings.readings)
    readings += is_list(each.host) ? measure_hosts(each.host).value_or(HostListSize{1}).hosts : 1;
  if (readings > findings.readings.size() && readings <= max_readings_per_input)
    copy_to_each_host(findings.readings, readings, [](Reading& each) -> std::string& { return each.host; });
}

}  // namespace gpumend
