// Cordons of gpumend's that no running incident looks after: those written since the backup that the store was restored
// from, and those in place when the mode became observe.

#include "engine/cordon_reason.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

// In each of the scheduler's fastest polls, so that a restore does not flood it.
constexpr int nodes_asked_per_poll = 20;

}  // namespace

void Lifecycle::expect_unknown_cordon() {
  if (fleet_.record.restored) {
    node_.seeks_cordon = true;
    node_.releases_in_doubt.push_back(now_);  // the last controller may have sent one since the backup
    // If the cordon is gone, gpumend may have lifted it since. That is no person's override.
    if (node_.incident) incident().cordon.expected = false;
    // It may have had a new fault since, which its agent has yet to state again.
    if ((in(Stage::validating) || in(Stage::releasing)) && !incident().forced && !incident().makes_room)
      begin_validation("The store was restored from a backup");
    // An approval and a wait from before the backup were for jobs that may be long gone.
    if (node_.incident && incident().repair && repair().state != RepairState::running && !incident().burn_in &&
        !in(Stage::inquiry)) {
      end_repair(RepairState::cancelled, "the store was restored, so it is decided afresh");
      incident().drain = {};
      if (before_acting()) enter(Stage::planning);
    }
  }
  if (node_.seeks_cordon)
    live_.next_cordon_search = now_ + fleet_.cordon_searches++ * fleet_.settings.fastest_poll / nodes_asked_per_poll;
}

// A node that is out is looked at anyway.
void Lifecycle::seek_cordon() {
  if (!node_.seeks_cordon || out_of_service(node_)) return;
  if (live_.call && now_ >= live_.call->expires) live_.call.reset();
  if (!live_.call && now_ >= live_.next_cordon_search) {
    live_.next_cordon_search = now_ + fleet_.settings.slowest_poll;
    step_.effects.emplace_back(effect::ReadNodeStatus{node_.name, begin_call(Call::Kind::probe), false});
  }
  wake_by(live_.call ? live_.call->expires : live_.next_cordon_search);
}

void Lifecycle::take_back_cordon(const NodeStatus& status) {
  node_.seeks_cordon = false;
  if (out_of_service(node_) && status.scheduled && !status.cordoned) {
    incident().doubt = "the node had been returned to service after the backup that the store was restored from";
    incident().fault.job_lost = false;  // of whatever runs there now, that is not known
    incident().fault_since = now_;
  }
  const std::optional<CordonReason> reason = status.cordoned ? CordonReason::parse(status.reason) : std::nullopt;
  const Signature* signature = reason ? fleet_.catalog->find(reason->signature) : nullptr;
  if (!reason || signature == nullptr ||
      (node_.incident && incident().cordon.reason == status.reason && incident().cordon.hold == CordonOwner::ours))
    return;
  fleet_.record.incidents = std::max(fleet_.record.incidents, reason->incident);
  log(HistoryKind::cordon,
      fmt::format("Found a cordon that gpumend wrote after the backup was made ('{}'), and took it back",
                  status.reason));
  const event::Actor by{std::string(self), "as it was before the restore"};
  close_inquiry_for_now();
  if (signature->name == retired_signature) {
    std::ignore = retire(by);  // refused only if it is retired already, or in the middle of a repair
  } else if (signature->name == burn_in_signature) {
    burn_in(by);
  } else {
    reopen_fault(*signature, reason->pci);
  }
  incident().cordon = {.reason = status.reason,
                       .hold = CordonOwner::ours,
                       .written = true,
                       .expected = true,
                       .registration = status.registration};
  if (!out_of_service(node_)) admit();
  announce_cordon_left_by_observing();
}

// The reason is all that is left of the fault, until the agent states it again.
void Lifecycle::reopen_fault(const Signature& signature, const std::optional<PciAddress>& pci) {
  // What a person or a neighbour took it out for is not known any more, so it is only validated.
  const bool is_fault = signature.name != manual_signature && signature.name != shared_host_signature &&
                        signature.name != unreachable_signature;
  const Component part{.kind = signature.component, .pci = pci, .name = signature.part};
  Diagnosis diagnosis =
      is_fault ? fault_named(signature.name, fmt::format("{} {}", describe(part), signature.title))
               : fault_named(reported_signature, "the node was out of service when the store was restored");
  if (is_fault) diagnosis.component = part;
  OpenFault fault = open_fault(std::move(diagnosis), policy_, node_.log.boot, now_);
  const bool restarted = live_.booted >= fleet_.started;
  fault.progress = restarted && !fault.needs_hardware() ? OpenFault::Progress::treated : OpenFault::Progress::unseen;
  fault.counted = true;
  if (!node_.incident) open(fault.diagnosis, Stage::queued);
  if (signature.name == manual_signature) {
    incident().doubt =
        "a person took the node out after the backup was made, and the repair or ticket that they ordered is lost";
  }
  const auto says_more = [&](const OpenFault& each) { return each.diagnosis.signature == signature.name; };
  if (std::ranges::none_of(node_.faults, says_more)) add_fault(node_.faults, std::move(fault));
}

void Lifecycle::announce_cordon_left_by_observing() {
  const std::string key = "left out by observing";
  if (policy_.mode != Mode::observe) {
    std::erase_if(node_.noted, [&](const LogThrottle& each) { return each.key == key; });
  } else if (out_of_service(node_) && !in(Stage::retired) && should_log(key)) {
    page(fmt::format(
        "The mode is now observe, so gpumend will not repair this node, which stays out for {} [{}]. "
        "'gpumend release {}' validates it and lifts the cordon. Or repair it and resume it in the scheduler",
        incident().fault.summary, incident().fault.signature, node_.name.str()));
  }
}

// Only reads, to notice when a person takes the node back. An action that was issued is still followed to its end.
void Lifecycle::watch_while_observing() {
  if (in(Stage::repairing)) watch_action();
  if (out_of_service(node_) && !in(Stage::repairing) && !in(Stage::retired)) poll();
}

void Lifecycle::status_while_observing(const Result<NodeStatus>& status) {
  if (!out_of_service(node_)) return;
  live_.next_look = now_ + fleet_.settings.slowest_poll;
  if (!status || in(Stage::repairing) || in(Stage::retired)) return;
  if (!status->scheduled || status->cordoned) {
    if (!waits_for_technician(incident())) return;
    take_status(*status);
    if (saw_its_neighbours()) declare_machine(machine_is_free());
    return;
  }
  if (incident().cordon.expected && node_.releases_in_doubt.empty()) {
    log(HistoryKind::release, "Someone lifted the cordon in the scheduler", "scheduler");
    dismiss_fault_of_cordon("scheduler");
  } else {
    log(HistoryKind::release, "The node is not cordoned, and gpumend only observes it now");
  }
  close();
}

}  // namespace gpumend
