// Whose word a repair runs on: the policy's, a person's, or its deadline's.

#include "engine/fleet/hosts.h"
#include "engine/fleet/strictest.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

constexpr std::string_view deadline_actor = "policy, after the approval deadline";

bool same_verdicts(const std::vector<Gate>& a, const std::vector<Gate>& b) {
  return std::ranges::equal(a, b,
                            [](const Gate& x, const Gate& y) { return x.kind == y.kind && x.passed == y.passed; });
}

// The node, and those that go down with it.
std::vector<NodeName> nodes_hit(const Fleet& fleet, const Node& node, Action action) {
  std::vector<NodeName> nodes = neighbours_hit(fleet, node, action);
  nodes.insert(nodes.begin(), node.record.name);
  return nodes;
}

}  // namespace

Ruling Lifecycle::rule(Action action) {
  const Incident& open = incident();
  const auto timeout = fleet_.settings.executors.find(action);
  Proposal proposal{
      .signature = open.fault.signature,
      .action = action,
      .in_catalog = fleet_.catalog->find(open.fault.signature) != nullptr,
      .gpus = whole_.place.gpus,
      .time_out = policy_.validation.soak + (timeout == fleet_.settings.executors.end() ? 0s : timeout->second),
      .doubt = open.doubt.empty() && action != Action::validate ? doubt_in_detectors() : open.doubt,
      .controller_on = restarts_node(action) ? controller_on_host(fleet_, whole_, action) : std::nullopt};
  const std::vector<NodeName> hit = nodes_hit(fleet_, whole_, action);
  for (const NodeName& name : std::span(hit).subspan(1)) proposal.gpus += fleet_.placement_of(name).gpus;
  if (proposal.doubt.empty() && !fleet_.settings.overrides.empty() &&
      !fleet_.settings.inventory->contains(node_.name)) {
    proposal.doubt = "the node is not in the inventory, so it is not known which policy is meant for it";
  }
  if (patience(open.fault, policy_.wait_for_idle)) proposal.interrupted = live_.status.jobs;
  if (open.cordon.hold == CordonOwner::foreign && !live_.status.automatic)
    proposal.foreign_cordon = open.cordon.foreign_reason;
  return authorize_under_all(proposal, policies_of(fleet_, hit), fleet_.track_record, now_);
}

void Lifecycle::apply_ruling(const Ruling& ruling) {
  repair().gates = ruling.gates;
  repair().gpu_hours = ruling.gpu_hours;
  repair().proceeds = policy_.approval.proceed && ruling.may_time_out;
}

// The first ruling on a repair since a look at all that it disturbs.
void Lifecycle::seek_authority() {
  Repair& open = repair();
  const Ruling ruling = rule(open.action);
  // An approval from before this look was given without it.
  const bool unseen =
      ruling.needs_asking_again(open.gates) || (!open.overrides && ruling.raises_the_stakes(open.gates));
  if (open.action != Action::validate && unseen) open.withdraw_approval();
  apply_ruling(ruling);
  if (open.approved_by.empty() && !ruling.unattended()) return ask(ruling);
  begin_drain();
}

void Lifecycle::ask(const Ruling& ruling) {
  Repair& open = repair();
  const bool again = awaits_answer(incident());
  open.state = RepairState::awaiting_approval;
  open.withdraw_approval();
  open.deadline = now_ + longest_approval_deadline(policies_of(fleet_, nodes_hit(fleet_, whole_, open.action)));
  save_repair();
  const Time since = incident().stage_since;
  enter(in(Stage::ticketed) ? Stage::ticketed : Stage::awaiting_approval);
  if (again) incident().stage_since = since;
  page(approval_request(open, ruling, again), Topic::approval);
}

std::string approval_request(const Repair& repair, const Ruling& ruling, bool again) {
  return fmt::format(
      "Repair {0} ({1}) {2}needs approval{5}, because {3}. Run 'gpumend approve {0}' or 'gpumend reject {0}'{4}",
      repair.id, repair.action, again ? "still " : "", ruling.objections(),
      repair.proceeds && repair.deadline ? "; with no answer it goes ahead at " + format_time(*repair.deadline) : "",
      repair.action == Action::ticket ? " to evict work for the technician" : "");
}

// Rules again on fresh facts. Authority can be gained while a repair waits, and lost.
void Lifecycle::reconsider() {
  Repair& open = repair();
  const Ruling ruling = rule(open.action);
  const bool by_deadline = open.approved_by_deadline;
  const bool deadline_stands = policy_.approval.proceed && ruling.may_time_out;
  if (!open.approved_by.empty() && !ruling.needs_asking_again(open.gates) && (!by_deadline || deadline_stands)) return;

  const bool due = awaits_answer(incident()) && now_ >= open.deadline.value_or(now_);
  const bool promised = open.proceeds;
  if (!due && open.approved_by.empty() && same_verdicts(ruling.gates, open.gates) && promised == deadline_stands)
    return;
  const bool controller_came = ruling.newly_fails(GateKind::controller, open.gates);
  apply_ruling(ruling);
  if (ruling.unattended()) {
    open.withdraw_approval();
    if (is_draining(incident())) return save_repair();
    begin_drain();
  } else if (due && promised && deadline_stands) {
    open.approved_by = deadline_actor;
    open.approved_by_deadline = true;
    log(HistoryKind::approval,
        fmt::format("Nobody answered for repair {} ({}), and it is reversible, so it goes ahead although {}", open.id,
                    open.action, ruling.objections()),
        "policy");
    begin_drain();
  } else if (due || is_draining(incident()) || controller_came || (deadline_stands && !promised)) {
    ask(ruling);
  } else {
    save_repair();
  }
}

}  // namespace gpumend
