#include "engine/node/lost_cordons.h"

#include "engine/cordon_reason.h"

namespace gpumend {
namespace {

// In each of the scheduler's fastest polls, so that a restore does not flood it.
constexpr int nodes_asked_per_poll = 20;

}  // namespace

void LostCordons::start() {
  if (fleet_.record.restored) distrust_backup();
  if (seeks_cordon_) next_search_ = now_ + pacing_.cordon_searches++ * settings().fastest_poll / nodes_asked_per_poll;
}

void LostCordons::distrust_backup() {
  seeks_cordon_ = true;
  cordoning_.doubt_a_release();  // the last controller may have sent one since the backup
  if (!has_incident()) return;
  // If the cordon is gone, gpumend may have lifted it since. That is no person's override.
  case_.edit().cordon.stop_expecting();
  // The node may have had a new fault since, which its agent has yet to state again. So no release from the backup
  // stands, not even one that a person forced.
  if (incident().makes_room()) {
    case_.move_to(phase::Planning{});
  } else if (incident().validation() != nullptr) {
    workflow_.begin_validation("The store was restored from a backup");
  }
  const bool awaits_burn_in = incident().burn_in && incident().repair && open_repair().action == Action::validate;
  if (!awaits_burn_in && !in<phase::Confirming>()) workflow_.decide_afresh();
}

void LostCordons::search() {
  if (!seeks_cordon_ || out_of_service(record_) || record_.membership.gone()) return;
  if (was_hidden_ && record_.membership.powered_down()) return;  // it shows again when it is powered up
  scheduler_.give_up_overdue_call(now_);
  if (!scheduler_.call() && now_ >= next_search_) {
    next_search_ = now_ + settings().slowest_poll;
    request(effect::ReadNodeStatus{name(), cordoning_.begin_call(Call::Kind::read_in_service), false});
  }
  if (!scheduler_.call()) wake_by(next_search_);
  cordoning_.wake_when_call_expires();
}

bool LostCordons::take_back(const NodeStatus& shown) {
  was_hidden_ = shown.hides_cordon;
  if (was_hidden_) return false;
  seeks_cordon_ = false;
  if (out_of_service(record_) && shown.scheduled && !shown.cordoned) {
    case_.edit().doubt = "the node had been returned to service after the backup that the store was restored from";
    case_.edit().fault.job_lost = false;  // of whatever runs there now, that is not known
    case_.edit().fault_since = now_;
  }
  const std::optional<CordonReason> reason = shown.cordoned ? CordonReason::parse(shown.reason) : std::nullopt;
  const Signature* signature = reason ? catalog().find(reason->signature) : nullptr;
  if (!reason || signature == nullptr ||
      (has_incident() && incident().cordon.has_reason(shown.reason) && incident().cordon.is_ours()))
    return false;
  out_.skip_id(&FleetRecord::incidents, reason->incident);
  log_.write(HistoryKind::cordon,
             fmt::format("Found a cordon that gpumend wrote after the backup was made ('{}'), and took it back",
                         shown.reason));
  const event::Actor by{std::string(self), "as it was before the restore"};
  case_.close_inquiry_for_now();
  if (signature->name == retired_signature) {
    std::ignore = service_life_.retire(by);  // refused only if it is retired already, or in the middle of a repair
  } else if (signature->name == burn_in_signature) {
    service_life_.burn_in(by);
  } else {
    reopen_fault(*signature, reason->pci);
  }
  case_.edit().cordon = Cordon::taken_back(shown);
  if (!out_of_service(record_)) admission_.admit();
  return true;
}

void LostCordons::reopen_fault(const Signature& signature, const std::optional<PciAddress>& pci) {
  // What a person or a neighbour took it out for is not known any more, so it is only validated.
  const bool is_fault = signature.name != manual_signature && signature.name != shared_host_signature &&
                        signature.name != unreachable_signature;
  Component part{.kind = signature.component, .pci = pci, .name = signature.part};
  // Some signatures, such as part-missing, are for any kind of part. The address then says which it is.
  for (const KnownPart& known : health().parts) {
    if (pci && part.kind == ComponentKind::host && known.part.component.pci == pci) part = known.part.component;
  }
  Diagnosis diagnosis =
      is_fault ? fault_named(signature.name, fmt::format("{} {}", describe(part), signature.title))
               : fault_named(reported_signature, "the node was out of service when the store was restored");
  if (is_fault) diagnosis.component = part;
  // In the mode observe, the agent may have stated the fault again without its being opened.
  for (const OpenFault& shown : faults_.faults_in(record_.signals.all())) {
    if (shown.diagnosis.signature == signature.name) diagnosis = shown.diagnosis;
  }
  OpenFault fault = open_fault(std::move(diagnosis), policy_, boot(), now_);
  const bool restarted = node_.live.agent.booted >= fleet_.started;
  fault.progress = restarted && !fault.needs_hardware() ? OpenFault::Progress::treated : OpenFault::Progress::unseen;
  fault.counted = true;
  if (!has_incident()) case_.open(fault.diagnosis, phase::Queued{});
  if (signature.name == manual_signature) {
    case_.edit().doubt =
        "a person took the node out after the backup was made, and the repair or ticket that they ordered is lost";
  }
  const auto says_more = [&](const OpenFault& each) { return each.diagnosis.signature == signature.name; };
  if (std::ranges::none_of(record_.faults, says_more)) faults_.add(std::move(fault));
}

}  // namespace gpumend
