#include "engine/repair/approval.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

bool same_verdicts(const std::vector<Gate>& a, const std::vector<Gate>& b) {
  return std::ranges::equal(a, b,
                            [](const Gate& x, const Gate& y) { return x.kind == y.kind && x.passed == y.passed; });
}

std::string approval_request(const Repair& repair, const Ruling& ruling, bool again) {
  return fmt::format(
      "Repair {0} ({1}) {2}needs approval{5}, because {3}. Run 'gpumend approve {0}' or 'gpumend reject {0}'{4}",
      repair.id, repair.action, again ? "still " : "", ruling.objections(),
      repair.proceeds && repair.deadline ? "; with no answer it goes ahead at " + format_time(*repair.deadline) : "",
      repair.action == Action::ticket ? " to evict work for the technician" : "");
}

// Whether an approver was shown less than is now at stake.
bool outgrows_approval(const Ruling& ruling, const Repair& repair, bool new_jobs_may_have_come) {
  return ruling.needs_asking_again(repair.gates) ||
         (new_jobs_may_have_come && !repair.overrides && ruling.raises_the_stakes(repair.gates));
}

}  // namespace

Reply check_unanswered(const Repair& repair, std::optional<Action> expected) {
  if (!expected) return {};
  if (*expected != repair.action)
    return refuse(Kind::conflict, "repair {} is now a {}, not a {}", repair.id, repair.action, *expected);
  if (repair.state == RepairState::awaiting_approval) return {};
  return refuse(Kind::conflict, "repair {} is already {}, on the authority of {}", repair.id, repair.state,
                repair.authority());
}

Approval::Judgement Approval::judge() const {
  const Stakes stakes = target_.stakes(editor_.repair().action);
  return {authorize_under_all(stakes.proposal, stakes.policies, track_record_, out_.now()),
          longest_approval_deadline(stakes.policies), stakes.takes_new_jobs};
}

void Approval::record(const Ruling& ruling) {
  Repair& repair = editor_.repair();
  repair.gates = ruling.gates;
  repair.gpu_hours = ruling.gpu_hours;
  repair.proceeds = ruling.may_time_out;
}

void Approval::propose(Action action) {
  Repair& repair = editor_.edit().repair.emplace(target_.draft_repair());
  repair.id = out_.new_id(&FleetRecord::repairs);
  repair.action = action;
  repair.created = out_.now();
  record(judge().ruling);
  // Nobody has been shown this gate yet. Leaving it out makes `seek` ask even the person who chose the action.
  std::erase_if(repair.gates, [](const Gate& gate) { return gate.kind == GateKind::controller; });
  editor_.save_repair();
  const bool for_technician = editor_.edit().in<phase::Ticketed>() && action == Action::ticket;
  editor_.log(HistoryKind::recommendation,
              fmt::format("Repair {}: {}", repair.id,
                          for_technician ? "evict the machine's work for its ticket" : target_.describe_choice(action)),
              self);
}

bool Approval::seek() {
  Repair& repair = editor_.repair();
  const Judgement judgement = judge();
  // An approval that is there already was given before these facts were known.
  if (repair.action != Action::validate && outgrows_approval(judgement.ruling, repair, true))
    repair.withdraw_approval();
  record(judgement.ruling);
  if (!repair.approved_by.empty() || judgement.ruling.unattended()) return true;
  ask(judgement);
  return false;
}

void Approval::ask(const Judgement& judgement) {
  Incident& incident = editor_.edit();
  Repair& repair = editor_.repair();
  const bool again = incident.awaits_answer();
  repair.state = RepairState::awaiting_approval;
  repair.withdraw_approval();
  repair.deadline = out_.now() + judgement.time_to_answer;
  editor_.save_repair();
  const Time since = incident.phase_since;
  editor_.move_to(incident.in<phase::Ticketed>() ? Phase(phase::Ticketed{}) : phase::AwaitingApproval{});
  if (again) incident.phase_since = since;
  editor_.log(HistoryKind::page, approval_request(repair, judgement.ruling, again), self).topic = Topic::approval;
}

bool Approval::review() {
  const Incident& incident = editor_.edit();
  Repair& repair = editor_.repair();
  const Judgement judgement = judge();
  const Ruling& ruling = judgement.ruling;
  const bool approved = !repair.approved_by.empty();
  if (approved && !outgrows_approval(ruling, repair, judgement.takes_new_jobs) &&
      (!repair.approved_by_deadline || ruling.may_time_out))
    return false;

  const bool due = incident.awaits_answer() && out_.now() >= repair.deadline.value_or(out_.now());
  const bool promised = repair.proceeds;  // the person was told that it goes ahead at the deadline
  if (!due && !approved && same_verdicts(ruling.gates, repair.gates) && promised == ruling.may_time_out) return false;
  const bool controller_came = ruling.newly_fails(GateKind::controller, repair.gates);
  record(ruling);
  if (ruling.unattended()) {
    repair.withdraw_approval();
    if (!incident.is_draining()) return true;
    editor_.save_repair();
  } else if (due && promised && ruling.may_time_out) {
    repair.approved_by = "policy, after the approval deadline";
    repair.approved_by_deadline = true;
    editor_.log(HistoryKind::approval,
                fmt::format("Nobody answered for repair {} ({}), and it is reversible, so it goes ahead although {}",
                            repair.id, repair.action, ruling.objections()),
                "policy");
    return true;
  } else if (due || incident.is_draining() || controller_came || (ruling.may_time_out && !promised)) {
    ask(judgement);
  } else {
    editor_.save_repair();
  }
  return false;
}

void Approval::record_final_ruling() {
  if (editor_.repair().approved_by.empty()) record(judge().ruling);
}

tl::expected<bool, Refusal> Approval::approve(const event::Actor& by) {
  Repair& repair = editor_.repair();
  if (repair.state != RepairState::awaiting_approval)
    return refuse(Kind::conflict, "repair {} is already {}, so it needs no approval", repair.id, repair.state);
  if (!target_.reason_to_drop(repair.action).empty())
    return refuse(Kind::conflict, "{} can no longer be carried out", repair.action);
  const bool was_asked = editor_.edit().awaits_answer();
  repair.approved_by = by.actor;
  repair.state = RepairState::waiting;
  repair.deadline.reset();
  editor_.log(HistoryKind::approval, fmt::format("Approved repair {} ({}){}", repair.id, repair.action, because(by)),
              by.actor);
  return was_asked;
}

}  // namespace gpumend
