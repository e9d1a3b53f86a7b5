#include "policy/authority.h"

#include "base/text.h"
#include "model/hours.h"

namespace gpumend {
namespace {

bool fails(const std::vector<Gate>& gates, GateKind kind) {
  return std::ranges::any_of(gates, [&](const Gate& gate) { return gate.kind == kind && !gate.passed; });
}

bool warns_of(const std::vector<Gate>& gates, const std::string& loss) {
  return std::ranges::any_of(gates, [&](const Gate& gate) {
    return gate.kind == GateKind::data_loss && !gate.passed && contains(gate.reason, loss);
  });
}

Gate validated(const Proposal& proposal, const Policy& policy, const Consent& consent, const TrackRecord& record) {
  if (!proposal.in_catalog) return {GateKind::validated, false, proposal.signature + " is not in the catalog"};
  if (consent.unattended) {
    return {
        GateKind::validated, *consent.unattended,
        fmt::format("the policy {} consent for {}", *consent.unattended ? "gives" : "withholds", proposal.signature)};
  }
  if (policy.mode == Mode::automatic) return {GateKind::validated, true, "the mode is automatic"};
  if (policy.mode == Mode::earned) {
    const Trust trust = record.trust(proposal.signature, proposal.action, policy.earned);
    if (trust.successes + trust.failures == 0 && !trust.earned)
      return {GateKind::validated, false,
              fmt::format("{} has no record against {}, and so has not earned autonomy", proposal.action,
                          proposal.signature)};
    return {GateKind::validated, trust.earned,
            fmt::format("{} has cured {} in {} of {} tries, which {} autonomy", proposal.action, proposal.signature,
                        trust.successes, trust.successes + trust.failures, trust.earned ? "earns" : "does not earn")};
  }
  return {GateKind::validated, false,
          fmt::format("the mode is {} and {} has no consent", policy.mode, proposal.signature)};
}

Gate data_loss(const Proposal& proposal, const Consent& consent) {
  const bool wipes = loses_data(proposal.action);
  if (!wipes && proposal.eviction_losses.empty())
    return {GateKind::data_loss, true, "it is reversible and keeps local data"};
  std::string reason = fmt::format("{}, for which {} has {}",
                                   wipes ? "it cannot be undone and loses local data" : "its drain loses data",
                                   proposal.signature, consent.data_loss ? "consent" : "no consent");
  const auto local = std::ranges::find(proposal.interrupted, true, &Job::checkpoint_local);
  if (wipes && local != proposal.interrupted.end()) {
    reason += fmt::format(", and job {}'s checkpoint is on the node's own disk and would not survive", local->id);
  }
  // None is left out, because an approval covers only those that are named here.
  if (!proposal.eviction_losses.empty())
    reason += ": evictions would destroy " + join(proposal.eviction_losses, ", and ");
  return {GateKind::data_loss, consent.data_loss, std::move(reason)};
}

double gpu_hours_at_stake(const Proposal& proposal, Time now) {
  double total = static_cast<double>(proposal.gpus) * hours(proposal.time_out);
  for (const Job& job : proposal.interrupted) {
    const Time saved = usable_checkpoint(job, proposal.action).value_or(job.started);
    total += static_cast<double>(job.gpus) * hours(now - std::min(saved, now));
  }
  return total;
}

Gate blast_radius(double at_stake, double limit) {
  return {GateKind::blast_radius, at_stake <= limit,
          fmt::format("{:.1f} GPU-hours are at stake, {} the limit of {:g}", at_stake,
                      at_stake <= limit ? "within" : "over", limit)};
}

Gate replica(const Proposal& proposal) {
  const auto last =
      std::ranges::find_if(proposal.interrupted, [](const Job& job) { return job.replicas && *job.replicas <= 1; });
  if (last == proposal.interrupted.end()) return {GateKind::replica, true, "no service loses its last replica"};
  return {GateKind::replica, false,
          fmt::format("job {} is the last healthy replica of {}", last->id,
                      last->service.empty() ? "a service" : last->service)};
}

// Whoever cordoned the node may be flashing its firmware or chasing this very fault.
Gate ownership(const Proposal& proposal) {
  if (!proposal.foreign_cordon) return {GateKind::ownership, true, "nobody else has the node cordoned"};
  return {GateKind::ownership, false, *proposal.foreign_cordon};
}

Gate only_controller(const NodeName& node, Action action) {
  std::string reason = fmt::format(
      "gpumend's only controller runs on {}, so nothing watches the fleet or goes on with this repair until that node "
      "is back",
      node.str());
  if (action != Action::reboot) reason += ", and you may have to turn the machine on yourself";
  if (loses_data(action)) reason += "; if the controller keeps its store on that node's disk, the store is lost";
  return {GateKind::controller, false, std::move(reason)};
}

}  // namespace

bool Ruling::unattended() const { return std::ranges::all_of(gates, &Gate::passed); }

std::string Ruling::objections() const {
  std::vector<std::string> reasons;
  for (const Gate& gate : gates) {
    if (!gate.passed) reasons.push_back(gate.reason);
  }
  return join(reasons, "; ");
}

bool Ruling::newly_fails(GateKind kind, const std::vector<Gate>& seen) const {
  return fails(gates, kind) && !fails(seen, kind);
}

bool Ruling::needs_asking_again(const std::vector<Gate>& seen) const {
  const bool new_loss = fails(gates, GateKind::data_loss) &&
                        std::ranges::any_of(eviction_losses, [&](const auto& loss) { return !warns_of(seen, loss); });
  return new_loss || newly_fails(GateKind::ownership, seen) || newly_fails(GateKind::replica, seen) ||
         newly_fails(GateKind::controller, seen);
}

bool Ruling::raises_the_stakes(const std::vector<Gate>& seen) const {
  return newly_fails(GateKind::blast_radius, seen);
}

std::optional<Time> usable_checkpoint(const Job& job, Action action) {
  if (!job.checkpointed || *job.checkpointed < job.started || (job.checkpoint_local && loses_data(action))) {
    return std::nullopt;
  }
  return job.checkpointed;
}

Ruling authorize(const Proposal& proposal, const Policy& policy, const TrackRecord& record, Time now) {
  const Consent& consent = policy.consent_for(proposal.signature);
  const double at_stake = gpu_hours_at_stake(proposal, now);
  Ruling ruling{{validated(proposal, policy, consent, record), data_loss(proposal, consent),
                 blast_radius(at_stake, policy.blast_radius), replica(proposal)},
                at_stake};
  ruling.eviction_losses = proposal.eviction_losses;
  if (!on_a_port(proposal.action)) ruling.gates.push_back(ownership(proposal));  // a link has no cordon
  if (proposal.controller_on) ruling.gates.push_back(only_controller(*proposal.controller_on, proposal.action));
  if (!proposal.doubt.empty()) ruling.gates.push_back({GateKind::doubt, false, proposal.doubt});
  ruling.may_time_out = proposal.in_catalog && consent.unattended != false && !loses_data(proposal.action) &&
                        proposal.doubt.empty() && !ruling.needs_asking_again({});
  return ruling;
}

}  // namespace gpumend
