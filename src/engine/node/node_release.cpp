#include "engine/node/node_release.h"

#include "engine/cordon_reason.h"

namespace gpumend {

void NodeRelease::lift_cordon() {
  // A degraded node that makes room is not expected to be whole.
  const bool is_usable = status().reachable && (status().unfit.empty() || incident().makes_room());
  if (incident().cordon.is_foreign() || !status().scheduled) {
    return_to_service();
  } else if (is_usable || incident().forced()) {
    cordoning_.lift(Call::Kind::uncordon);
  }
}

void NodeRelease::return_to_service() {
  const NodeIncident& open = incident();
  if (!open.rests_on_validation()) keep_expecting_lost_gpus();
  if (open.makes_room()) {
    log_.write(HistoryKind::cordon, "The node is in service again with its fault still open, and waits for room");
    return case_.close();
  }
  const bool held = open.cordon.is_foreign() && status().cordoned;
  log_.write(HistoryKind::release,
             held ? fmt::format("Done with the node, which stays cordoned by someone else ('{}')",
                                open.cordon.foreign_reason())
                  : fmt::format("Returned to service after {}{}",
                                format_duration(std::chrono::round<std::chrono::seconds>(now_ - open.opened)),
                                needs_.load_caveat() + parts_.absent_parts_caveat()));
  const std::string_view news = open.forced() ? "gpumend no longer holds the node" : "The node is sound again";
  if (held && open.cordon.is_schedulers_own()) {
    log_.page(
        fmt::format("{}, but {}. If nobody needs that cordon, lift it in the scheduler, as with "
                    "'scontrol update nodename={} state=resume'",
                    news, open.cordon.describe_holder(), name().str()));
  } else if (held) {
    log_.page(fmt::format("{}, and it waits for whoever cordoned it to lift that ('{}')", news,
                          open.cordon.foreign_reason()));
  }
  if (open.acted) returned_ = now_;
  requests_.end_all(RequestState::succeeded,
                    open.acted ? "the node was repaired and validated" : "the node was validated");
  fabric_validator_.node_returned();
  log_.forget_all();
  case_.close();
}

void NodeRelease::accept_override() {
  if (in<phase::Retired>())
    log_.page("The node was retired, but takes jobs again. If that is a mistake, run 'gpumend retire'");
  log_.write(HistoryKind::release,
             "Someone lifted the cordon in the scheduler. That stands as an override: the node is in service without "
             "validation",
             by_scheduler);
  case_.page_for_override("Someone lifted the node's cordon in the scheduler");
  case_.end_repair(RepairState::cancelled, "someone lifted the cordon", by_scheduler);
  requests_.end_all(RequestState::dismissed, "someone lifted the cordon");
  dismiss_fault_of_cordon();
  case_.close();
}

void NodeRelease::keep_expecting_lost_gpus() {
  if (parts_.keep_expecting_lost_gpus()) health_sequence_ = 0;  // which makes the agent send its health again
}

// Whoever lifts a cordon has read its reason, and overrules the fault that it names. If the diagnosis has since been
// revised, they overrule the one that stood when the cordon was last seen in place.
void NodeRelease::dismiss_fault_of_cordon() {
  const Cordon& cordon = incident().cordon;
  std::string named = CordonReason::parse(cordon.reason()).value_or(CordonReason()).signature;
  const auto is_named = [&](const OpenFault& each) { return each.stands() && each.diagnosis.signature == named; };
  if (std::ranges::none_of(record_.faults, is_named))
    named = cordon.held_for().empty() ? incident().fault.signature : cordon.held_for();
  keep_expecting_lost_gpus();
  // What the checks still find was left to a validation that will now not come.
  for (const Signal& found : record_.conditions) signals_.add_if_new(found);
  faults_.track(FaultTracker::SignalsGone::wiped);
  faults_.dismiss(named, by_scheduler);
  faults_.forget_those_that_do_not_stand();
}

}  // namespace gpumend
