#include "engine/fleet/fabric/link_incidents.h"

#include "base/time_shift.h"

namespace gpumend {

LinkIncidents::LinkIncidents(std::span<const FabricFault> stored) {
  for (const FabricFault& fault : stored) {
    if (fault.closed) {
      last_closed_[subject_of(fault)] = static_cast<const FabricFaultFacts&>(fault);
    } else {
      add(incident_of(fault));
    }
  }
}

LinkIncident& LinkIncidents::add(LinkIncident fault) {
  suspect_switches_of(fault);
  const std::uint64_t id = fault.id;
  return open_.emplace(id, std::move(fault)).first->second;
}

void LinkIncidents::put_away_if_closed(std::uint64_t id) {
  const LinkIncident& fault = open_.at(id);
  if (!fault.closed) return;
  last_closed_[subject_of(fault)] = static_cast<const FabricFaultFacts&>(fault);
  open_.erase(id);
}

bool LinkIncidents::any_may_be_held() const {
  return std::ranges::any_of(open_, [](const auto& each) {
    const LinkIncident& fault = each.second;
    return fault.in<phase::Held, phase::Draining>() || (fault.disabled && fault.validation() != nullptr);
  });
}

void LinkIncidents::shift_closing_times(Duration by) {
  for (auto& [subject, fault] : last_closed_) shift(by, fault.closed);
}

void LinkIncidents::reset_suspects() {
  suspects_.clear();
  for (const auto& [id, fault] : open_) suspect_switches_of(fault);
}

void LinkIncidents::suspect_switches_of(const LinkIncident& fault) {
  for (const std::string& name : fault.switches) suspects_.emplace(name, fault.signature);
}

}  // namespace gpumend
