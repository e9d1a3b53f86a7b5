#include "engine/node/observing.h"

#include "engine/node/jobs_at_stake.h"

namespace gpumend {

void Observing::announce() {
  const std::string key = "left out by observing";
  if (!policy_.observes()) {
    log_.forget(key);
  } else if (out_of_service(record_) && !in<phase::Retired>() && log_.should_log(key)) {
    log_.page(fmt::format(
        "The mode is now observe, so gpumend will not repair this node, which stays out for {} [{}]. "
        "'gpumend release {}' validates it and lifts the cordon. Or repair it and resume it in the scheduler",
        incident().fault.summary, incident().fault.signature, name().str()));
  }
}

void Observing::tend() {
  if (in<phase::Repairing>()) workflow_.advance();  // an action that was issued is still followed to its end
  if (out_of_service(record_) && !in<phase::Repairing, phase::Retired>()) cordoning_.poll();
}

void Observing::take_status(const Result<NodeStatus>& shown) {
  if (!out_of_service(record_)) return;
  scheduler_.read_at(now_ + settings().slowest_poll);
  if (!shown || in<phase::Repairing, phase::Retired>()) return;
  if (!shown->scheduled || shown->cordoned) {
    // If an administrator has put their own drain in its place, ending that drain overrides nothing.
    case_.edit().cordon.see(*shown, incident().fault.signature);
    if (!incident().waits_for_technician()) return;
    cordoning_.take_status(*shown);
    if (shows_its_neighbours(status(), fleet_, node_, now_)) tickets_.declare_machine(tickets_.machine_is_free());
    return;
  }
  const Cordon& cordon = incident().cordon;
  if (cordon.expected() && record_.releases_in_doubt.empty() && cordon.explain_loss(*shown).empty()) {
    case_.page_for_override("Someone lifted the node's cordon in the scheduler");
    log_.write(HistoryKind::release, "Someone lifted the cordon in the scheduler", by_scheduler);
    release_.dismiss_fault_of_cordon();
  } else {
    log_.write(HistoryKind::release, "The node is not cordoned, and gpumend only observes it now");
    if (std::ranges::any_of(record_.faults, &OpenFault::stands))
      log_.page("The node has lost its cordon and takes jobs, though " + incident().fault.summary);
    release_.keep_expecting_lost_gpus();
  }
  case_.close();
}

}  // namespace gpumend
