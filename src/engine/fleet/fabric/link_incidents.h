#pragma once

#include <map>
#include <span>

#include "engine/state/link_incident.h"

namespace gpumend {

// The link or the switch that has the fault. A later fault with the same subject counts as its return.
[[nodiscard]] inline std::string subject_of(const FabricFaultFacts& fault) {
  return fault.link ? fault.link->id() : fault.device.str();
}

// The open faults of links and switches, the last closed fault of each, and the switches that are under suspicion.
class LinkIncidents {
 public:
  explicit LinkIncidents(std::span<const FabricFault> stored = {});

  // By id. A fault that has closed stays here until `put_away_if_closed`.
  [[nodiscard]] const std::map<std::uint64_t, LinkIncident>& open() const { return open_; }
  // The fault must be in `open`.
  [[nodiscard]] LinkIncident& edit(std::uint64_t id) { return open_.at(id); }
  LinkIncident& add(LinkIncident fault);
  void put_away_if_closed(std::uint64_t id);
  // Whether a hold or a budget may be all that one of them waits for.
  [[nodiscard]] bool any_may_be_held() const;

  // The last fault to close, by subject.
  [[nodiscard]] const std::map<std::string, FabricFaultFacts>& last_closed() const { return last_closed_; }
  void shift_closing_times(Duration by);

  // Switches that are dark or failing, or have an open fault, each with the signature. The network faults of the nodes
  // under them wait.
  [[nodiscard]] const std::map<std::string, std::string>& suspects() const { return suspects_; }
  void suspect(const std::string& name, const std::string& signature) { suspects_[name] = signature; }
  // Clears every switch that has no open fault.
  void reset_suspects();

 private:
  void suspect_switches_of(const LinkIncident& fault);

  std::map<std::uint64_t, LinkIncident> open_;
  std::map<std::string, FabricFaultFacts> last_closed_;
  std::map<std::string, std::string> suspects_;
};

}  // namespace gpumend
