#include "engine/node/fabric_signals.h"

namespace gpumend {

void FabricSignals::take(const Signal& signal) {
  if (!in<phase::Repairing>() && !in<phase::Retired>()) triage_.take_signals({signal});
}

void FabricSignals::link_cleared(const Link& link) {
  const bool had_fault = faults_.any_shows();
  const auto is_its = [&](const Signal& each) {
    return each.file == from_fabric && each.signature.starts_with("link-") && each.component.name == link.far.name;
  };
  const bool signal_cleared = signals_.remove_if(is_its) && had_fault;
  // A restart of the node may have wiped the signal, and left its fault open.
  const bool fault_cleared = faults_.clear_if([&](const OpenFault& each) {
    const std::vector<Signal>& evidence = each.diagnosis.evidence;
    return each.progress == OpenFault::Progress::unseen && !evidence.empty() && is_its(evidence.front());
  });
  if (signal_cleared || fault_cleared) triage_.review(true);
}

}  // namespace gpumend
