#include "detect/diagnosis/nodes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "detect/evidence/origins.h"

namespace gpumend {
namespace {

using Names = std::map<std::string, std::string>;  // hosts as they were written, by their short names

template <class Visit>
void for_each_host(const Findings& input, const Visit& visit) {
  std::ranges::for_each(input.hosts, visit);
  for (const Signal& each : input.signals) visit(each.host);
  for (const Reading& each : input.readings) visit(each.host);
}

Names hosts_in(const Findings& input) {
  Names names;
  for_each_host(input, [&](const std::string& host) {
    if (!host.empty()) names.try_emplace(short_host(host), host);
  });
  return names;
}

void add_job_hosts(const JobLog& job, Names& names) {
  const auto add = [&](const std::string& host) {
    if (!host.empty()) names.try_emplace(short_host(host), host);
  };
  for (const auto& [rank, place] : job.placement) add(place.host);
  for (const JobEvent& each : job.events) {
    add(each.signal.host);
    add(each.peer);
  }
}

// Finds the short names that occur in several domains, as in "gpu01.dc1" and "gpu01.dc2".
std::set<std::string> shared_short_names(std::span<const Findings> inputs) {
  std::set<std::string> shared;
  Names first;
  const auto add = [&](const std::string& host) {
    if (!contains(host, ".")) return;
    const auto& [name, whole] = *first.try_emplace(short_host(host), lower(host)).first;
    // Two names are the same host if one only leaves out the end of the other's domain.
    if (const std::string own = lower(host);
        own != whole && !own.starts_with(whole + ".") && !whole.starts_with(own + "."))
      shared.insert(name);
  };
  for (const Findings& input : inputs) for_each_host(input, add);
  return shared;
}

// Finds the last known host that is a whole word of the path.
std::string host_in_path(const std::string& file, const Names& known) {
  const std::string path = lower(file);
  const auto breaks = [&](std::size_t at) { return at >= path.size() || contains("/._- :", path.substr(at, 1)); };
  for (std::size_t start = path.size(); start-- > 0;) {
    if (start > 0 && !breaks(start - 1)) continue;
    for (std::size_t end = std::min(path.size(), start + 64); end > start; --end) {
      const auto found = breaks(end) ? known.find(path.substr(start, end - start)) : known.end();
      if (found != known.end()) return found->second;
    }
  }
  return "";
}

std::string folder_of(const std::string& file) { return file.substr(0, file.rfind('/') + 1); }

// Returns "n12" for "logs/n12/".
std::string host_of_folder(const std::string& folder) {
  const auto parts = split(folder, '/');
  const std::string_view name = parts.size() < 2 ? "" : parts[parts.size() - 2];
  return std::ranges::any_of(name, is_digit) && !is_digit(name.front()) && !contains(name, ".") ? std::string(name)
                                                                                                : "";
}

// Returns "n12" for "dmesg-n12.txt". If no word has a digit, it returns the whole name.
std::string numbered_word(const std::string& file) {
  std::string name = file.substr(file.rfind('/') + 1);
  std::ranges::replace_if(name, [](char c) { return c == '_' || c == '.'; }, '-');
  std::vector<std::string> found;
  for (const std::string_view word : split(name, '-')) {
    if (std::ranges::any_of(word, is_digit)) found.emplace_back(word);
  }
  return found.empty() ? name : join(found, "-");
}

// Values such as serial numbers, which two copies of one node's evidence share and two nodes do not.
std::vector<std::string> fingerprints(const Findings& input) {
  std::vector<std::string> marks;
  const auto add = [&](const Component& part) {
    if (part.uuid.find_first_not_of("GPU-0") != std::string::npos) marks.push_back(part.uuid);
    if (part.serial.find_first_not_of('0') != std::string::npos) marks.push_back(part.serial);
  };
  for (const Reading& each : input.readings) add(each.part);
  for (const Signal& each : input.signals) {
    add(each.component);
    if (each.first.uptime > 0s)
      marks.push_back(fmt::format("{} {}", each.signature, each.first.uptime.value_or(0s).count()));
  }
  return marks;
}

// The things that a node has only one of, such as a kernel log. If a folder has one twice, it holds two nodes.
std::vector<std::string> whole_node_views(const Findings& input) {
  std::vector<std::string> views;
  if (input.kernel_lines > 0) views.emplace_back("kernel log");
  for (const Reading& each : input.readings) {
    if (contains(each.part.name, " of LID ")) continue;  // that is one port of the whole fabric
    const std::string part = describe(each.part) + (input.sources.empty() ? "" : *input.sources.begin());
    if (!each.part.uuid.empty()) views.push_back(part);
    for (const auto& [measure, fact] : each.facts) {
      // Most of nvidia-smi's formats give these measures, so one node may well have them twice.
      const bool common = measure == Measure::listed || measure == Measure::temperature ||
                          measure == Measure::utilization || measure == Measure::power_limit;
      if (!common) views.push_back(fmt::format("{} {}", part, static_cast<int>(measure)));
    }
  }
  return views;
}

struct NodeIdentity {
  std::string key;
  std::string host;
  bool by_folder = false;
};

// For each input, finds the node that gets its signals and readings that name no host.
std::vector<NodeIdentity> identify_nodes(std::span<const Findings> inputs) {
  Names known;
  std::vector<NodeIdentity> identities(inputs.size());
  std::vector<bool> mixed(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Names own = hosts_in(inputs[i]);
    if (own.size() == 1) identities[i] = {own.begin()->first, own.begin()->second};
    mixed[i] = own.size() > 1;
    known.merge(own);
    add_job_hosts(inputs[i].job, known);
  }
  std::map<std::string, NodeIdentity> by_mark;
  std::map<std::string, Names> hosts_by_folder;
  std::map<std::string, std::set<std::string>> views_by_folder;
  std::set<std::string> crowded;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string folder = folder_of(inputs[i].file);
    if (identities[i].key.empty() && !mixed[i]) {
      identities[i].host = host_in_path(inputs[i].file, known);
      identities[i].key = short_host(identities[i].host);
    }
    const auto marks = fingerprints(inputs[i]);
    if (!identities[i].key.empty()) {
      hosts_by_folder[folder].emplace(identities[i].key, identities[i].host);
      for (const std::string& mark : marks) by_mark.try_emplace(mark, identities[i]);
    } else if (std::ranges::none_of(marks, [&](const auto& mark) { return views_by_folder[folder].contains(mark); })) {
      const auto views = whole_node_views(inputs[i]);
      std::set<std::string>& seen = views_by_folder[folder];
      if (std::ranges::any_of(views, [&](const auto& view) { return seen.contains(view); })) crowded.insert(folder);
      seen.insert(views.begin(), views.end());
      seen.insert(marks.begin(), marks.end());
    }
  }
  const bool several_folders =
      std::ranges::count_if(views_by_folder, [](const auto& each) { return !each.second.empty(); }) > 1;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!identities[i].key.empty()) continue;
    const std::string folder = folder_of(inputs[i].file);
    const Names& beside = hosts_by_folder[folder];
    const auto marks = mixed[i] ? std::vector<std::string>() : fingerprints(inputs[i]);
    const auto twin = std::ranges::find_if(marks, [&](const auto& mark) { return by_mark.contains(mark); });
    if (twin != marks.end()) {
      identities[i] = by_mark.at(*twin);
    } else if (mixed[i] || crowded.contains(folder) || beside.size() > 1) {
      identities[i].key = fmt::format("/{}/{}", folder, numbered_word(inputs[i].file));
    } else {
      identities[i] = beside.empty() ? NodeIdentity{"/" + folder, several_folders ? host_of_folder(folder) : "", true}
                                     : NodeIdentity{beside.begin()->first, beside.begin()->second, true};
    }
    for (const std::string& mark : marks) by_mark.try_emplace(mark, identities[i]);
  }
  return identities;
}

// The boots of all inputs. With rotated logs, a fault is in one file and the boot that ended it is in another.
class Boots {
 public:
  explicit Boots(std::span<const Findings> inputs) {
    for (const Findings& input : inputs) {
      for (const auto& [host, time] : input.last_boot) boots_[{host, input.has_years}].emplace(time, &input);
    }
  }

  [[nodiscard]] bool ended_elsewhere(const Signal& signal, const Findings& own) const {
    const auto host = boots_.find({signal.host, own.has_years});
    if (signal.host.empty() || !signal.last.wall || host == boots_.end()) return false;
    auto boot = host->second.upper_bound(*signal.last.wall);
    if (boot != host->second.end() && boot->second == &own) ++boot;
    // If the logs have no years, a December boot may have come before a January fault.
    return boot != host->second.end() && (own.has_years || boot->first - *signal.last.wall < 24h * 183);
  }

 private:
  std::map<std::pair<std::string, bool>, std::multimap<Time, const Findings*>> boots_;
};

// Two files may hold the same events. So counts are added only if the times show that the events differ.
void add_once(std::vector<Signal>& signals, SignalIndex& index, const Signal& signal) {
  const std::size_t place = index.find(signals, signal);
  if (place == signals.size()) return signals.push_back(signal);
  Signal* const known = &signals[place];
  const bool same_clocks = known->first.uptime.has_value() == signal.first.uptime.has_value();
  const auto shortly = [&](const Signal& a, const Signal& b) {
    const auto gap = elapsed(a.last, b.first);
    return same_clocks && gap > 0s && gap < 24h * 183;
  };
  const Component part = known->component;
  if (shortly(*known, signal)) {
    known->count = std::min(known->count + signal.count, max_count);
    known->last = signal.last;
  } else if (shortly(signal, *known)) {
    const Signal later = std::exchange(*known, signal);
    known->count = std::min(later.count + signal.count, max_count);
    known->last = later.last;
  } else if (signal.count > known->count) {
    *known = signal;
  }
  complete(known->component, part);
  complete(known->component, signal.component);
}

// A node's evidence while it is gathered.
struct NodeCollector {
  NodeEvidence node;
  SignalIndex signals;
  ReadingIndex readings;

  void add(const Signal& signal) { add_once(node.signals, signals, signal); }

  void add(Reading reading) {
    reading.host = node.host;
    const std::size_t place = readings.find(node.readings, node.host, reading.part, ReadingIndex::Prefer::first);
    if (place == node.readings.size()) return node.readings.push_back(std::move(reading));
    readings.update(node.readings, place, reading);
  }

  // One tool gives a GPU's index, another its address, and a third both.
  void identify_parts() {
    signals = {};
    readings = {};
    for (Reading& reading : std::exchange(node.readings, {})) add(std::move(reading));
    for (Signal& signal : std::exchange(node.signals, {})) {
      Component& part = signal.component;
      if (part.pci || !part.name.empty()) {
        const std::size_t known = readings.find(node.readings, node.host, part, ReadingIndex::Prefer::first);
        if (known < node.readings.size()) complete(part, node.readings[known].part);
      }
      add(signal);
    }
  }
};

}  // namespace

std::string short_host(std::string_view host) {
  const bool address = host.find_first_not_of("0123456789.[],-") == std::string_view::npos;
  return lower(address || is_stand_in(host) ? host : host.substr(0, host.find('.')));
}

EvidenceByNode join_by_node(std::span<const Findings> inputs) {
  EvidenceByNode joined;
  const std::vector<NodeIdentity> identities = identify_nodes(inputs);
  const Boots boots(inputs);
  const std::set<std::string> shared = shared_short_names(inputs);
  SignalIndex history;
  std::map<std::string, NodeCollector> nodes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    joined.input_hosts.push_back(identities[i].by_folder ? "" : identities[i].host);
    // This also changes `host` to the spelling that the node's other evidence has.
    const auto node_of = [&](std::string& host) -> NodeCollector& {
      std::string key = host.empty() ? identities[i].key : short_host(host);
      if (shared.contains(key)) key = lower(host.empty() ? identities[i].host : host);
      NodeCollector& found = nodes[key];
      if (found.node.host.empty()) found.node.host = host.empty() ? identities[i].host : host;
      host = found.node.host;
      return found;
    };
    for (Signal signal : inputs[i].signals) {
      signal.earlier_boot = signal.earlier_boot || boots.ended_elsewhere(signal, inputs[i]);
      NodeCollector& node = node_of(signal.host);
      if (signal.earlier_boot) {
        add_once(joined.history, history, signal);
      } else {
        node.add(signal);
      }
    }
    for (Reading reading : inputs[i].readings) {
      NodeCollector& node = node_of(reading.host);
      node.add(std::move(reading));
    }
    for (LinkOutage outage : inputs[i].outages) {
      NodeEvidence& node = node_of(outage.start.host).node;
      node.outages.push_back(std::move(outage));
    }
  }
  for (auto& [key, each] : nodes) {
    each.identify_parts();
    joined.nodes.push_back(std::move(each.node));
  }
  return joined;
}

}  // namespace gpumend
