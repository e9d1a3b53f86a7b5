#include <algorithm>
#include <bit>

#include "detect/diagnosis/judge.h"

namespace gpumend {
namespace {

using enum Measure;

constexpr double first_multicast_lid = 0xc000;
// docs/diagnosing.md gives the source of each of these limits.
constexpr double significant_downs = 3;
constexpr double significant_symbol_errors = 120;
constexpr double rdma_share_of_rate = 0.8;
constexpr double rdma_margin = 0.15;

// The ports of one model.
struct Siblings {
  std::size_t count = 0;
  std::size_t at_best = 0;
  double best_rate = 0;

  // A node has 1, 2, 4 or 8 rails, and perhaps storage ports too. So seven good ports mean that one is missing, but
  // eight good ports and two that are down mean that two are spare.
  [[nodiscard]] bool incomplete() const {
    return at_best > 2 && !std::has_single_bit(at_best) &&
           (at_best < 8 || at_best % 2 == 1 || std::has_single_bit(count));
  }
};

std::map<std::string, Siblings> group(const std::vector<const Reading*>& ports) {
  std::map<std::string, Siblings> groups;
  for (const Reading* port : ports) {
    Siblings& siblings = groups[port->model];
    ++siblings.count;
    const double rate = port->value(port_rate).value_or(0);
    if (!is_active_port(*port) || rate < siblings.best_rate) continue;
    siblings.at_best = rate > siblings.best_rate ? 1 : siblings.at_best + 1;
    siblings.best_rate = rate;
  }
  return groups;
}

// `wanting` says that the node has fewer good ports than it should. Returns whether the port is at fault.
bool judge_state(Judge& judge, const Reading& port, const Siblings& siblings, bool wanting) {
  const bool has_lid = port.shows(lid) && port.value(lid) < first_multicast_lid;
  const std::string others = fmt::format("{} of its {} siblings are active at {} Gb/s", siblings.at_best,
                                         siblings.count - 1, siblings.best_rate);
  if (is_active_port(port)) {
    if (!port.shows(port_rate) || port.value(port_rate) >= siblings.best_rate) return false;
    judge.flag(wanting ? "port-slow" : "port-spare", port, port_rate,
               fmt::format("{} Gb/s, while {}", port.value(port_rate).value_or(0), others));
    return wanting;
  }
  if (port.value(port_state) > port_down && port.value(physical_state) == physically_up) {
    judge.flag("port-unconfigured", port, port_state);
    return true;
  }
  // An InfiniBand port reads as disabled only if someone disabled it. An Ethernet port does whenever it has no link.
  const bool down = has_lid || (wanting && (judge.has_profile() || port.value(physical_state) != physically_disabled ||
                                            port.value(infiniband) == 0));
  judge.flag(down ? "port-down" : "port-spare", port, port_state,
             has_lid ? "it holds a LID, so it was in use" : others);
  return down;
}

void judge_states(Judge& judge, std::vector<const Reading*> ports) {
  // A port whose state could not be read may be the one that seems to be missing.
  const auto unread = std::ranges::count_if(
      ports, [](const Reading* each) { return each->value(infiniband) && !each->value(port_state); });
  std::erase_if(ports, [](const Reading* each) { return !each->shows(port_state); });
  if (ports.empty()) return;
  const auto groups = group(ports);
  const Figure* wanted = judge.expected(Expect::ports);
  const Figure* rate = judge.expected(Expect::port_gbits);
  const double floor = rate != nullptr ? rate->value : 0;
  const auto good = std::ranges::count_if(
      ports, [&](const Reading* each) { return is_active_port(*each) && each->value(port_rate).value_or(0) >= floor; });
  const bool short_of_profile = wanted != nullptr && static_cast<double>(good + unread) < wanted->value;
  bool named = false;
  for (const Reading* port : ports) {
    const Siblings& siblings = groups.at(port->model);
    const bool wanting = wanted != nullptr ? short_of_profile && siblings.at_best > 0 && siblings.best_rate >= floor
                                           : siblings.incomplete() && unread == 0;
    named = judge_state(judge, *port, siblings, wanting) || named;
  }
  Reading network = *ports.front();
  network.part = {.kind = ComponentKind::network};
  if (!named && short_of_profile) {
    judge.flag(
        "ports-missing", network, port_state,
        fmt::format("{} of {} are active{}", good, wanted->value, floor > 0 ? fmt::format(" at {} Gb/s", floor) : ""));
  } else if (!named && std::ranges::none_of(ports, [](const Reading* each) { return is_active_port(*each); })) {
    judge.flag("ports-none-active", network, port_state);
  }
}

void judge_counters(Judge& judge, const Reading& port) {
  for (const auto& [measure, significant] : {std::pair{links_downed, 1.0},
                                             {integrity_errors, 1.0},
                                             {buffer_overruns, 1.0},
                                             {symbol_errors, significant_symbol_errors + 1}}) {
    const auto fact = port.facts.find(measure);
    if (fact != port.facts.end() && fact->second.value - fact->second.first >= significant) {
      return judge.flag("port-errors-rising", port, measure,
                        fmt::format("from {} to {}", fact->second.first, fact->second.value));
    }
  }
  if (port.value(links_downed) >= significant_downs) {
    judge.flag("port-errors-counted", port, links_downed);
  } else if (port.value(symbol_errors) > significant_symbol_errors) {
    judge.flag("port-errors-counted", port, symbol_errors);
  } else if (!judge.flag_if("port-errors-counted", port, {integrity_errors, buffer_overruns})) {
    judge.flag_if("port-errors-few", port, {links_downed, symbol_errors, link_recoveries, receive_errors});
  }
}

void judge_bandwidth(Judge& judge, const Reading& port) {
  const Figure own{port.value(port_rate).value_or(0) * rdma_share_of_rate, "80% of the port's rate"};
  const Figure* floor = judge.expected(Expect::rdma_gbits);
  const std::string why =
      judge.shortfall(port, rdma_bandwidth, floor != nullptr ? floor : &own, rdma_margin, "{} Gb/s");
  if (!why.empty()) judge.flag("port-slow", port, rdma_bandwidth, why);
}

}  // namespace

void judge_ports(Judge& judge) {
  const auto ports = judge.all(ComponentKind::network);
  judge_states(judge, ports);
  for (const Reading* port : ports) {
    judge_counters(judge, *port);
    judge_bandwidth(judge, *port);
  }
}

}  // namespace gpumend
