#include "engine/node/validation_faults.h"

#include "engine/node/part_checks.h"

namespace gpumend {

std::string not_come_back(const std::vector<Component>& missing) {
  return fmt::format("{} {} not come back", describe_all(missing), missing.size() == 1 ? "has" : "have");
}

ValidationResult ValidationFaults::fail_for_missing(const std::vector<Component>& missing) {
  const Diagnosis& fault = incident().fault;
  const std::string news = not_come_back(missing);
  // Without a signal of its own, the fault would give way to a lesser one, such as "a GPU seems to be missing".
  if (missing.front() == fault.component)
    signals_.put_back({.signature = fault.signature, .component = fault.component, .file = "validation", .text = news});
  return ValidationResult::failed(news);
}

ValidationResult ValidationFaults::judge(const Diagnosis& fault) {
  const NodeIncident& open = incident();
  const LogMark& mark = open.treated_at;
  const bool fresh = mark.boot != boot() || std::ranges::any_of(fault.evidence, [&](const Signal& each) {
                       return each.last_line > mark.position || !each.file.empty();
                     });
  const bool same = fresh && recurs(fault, open.fault.signature, open.fault.component);
  // If only a test was tried, the fault that it finds is the cause that it was looking for.
  if (open.fault.signature == burn_in_signature || open.fault.signature == shared_host_signature ||
      (found_by_check(fault) && open.repair && open.repair->action == Action::validate)) {
    const bool renamed = fault.signature != open.fault.signature;
    case_.adopt(fault);
    if (renamed) learning_.note_new_fault(true);
    return ValidationResult::failed(fault.summary);
  }
  if (same) {
    case_.adopt(fault);
    return ValidationResult::failed("the fault is back: " + fault.summary);
  }
  // A part that is gone cannot show its fault again, so whatever else shows does not clear the repair.
  std::vector<CheckResult> listed_by = health().checks;
  std::erase_if(listed_by, [&](const CheckResult& each) {
    return std::ranges::count(health().parts, each.name, &KnownPart::check) == 0;
  });
  const std::vector<Component> missing = missing_parts(record_, health().parts, listed_by, std::nullopt);
  if (!missing.empty() && is_same_fault(missing.front(), open.fault.component, health().parts))
    return fail_for_missing(missing);
  health_.end_test_run(TestState::failed, fault.summary);
  // A repair of one GPU that leaves the node short of another has not worked, although the next repair is for that
  // other.
  if (needs_.gpus_are_suspect() && std::ranges::count(missing, ComponentKind::gpu, &Component::kind) > 0) {
    case_.conclude_repair(false, not_come_back(missing));
  } else {
    case_.end_repair(RepairState::succeeded, "its own fault stayed away");
  }
  case_.judge_ticket(TestState::cancelled);
  case_.adopt(fault);

  learning_.note_new_fault(true);
  log_.write(HistoryKind::validation, "Validation stopped for an unrelated fault: " + fault.summary);
  return {ValidationResult::Kind::interrupted};
}

}  // namespace gpumend
