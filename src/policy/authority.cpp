#include "policy/authority.h"

#include "model/text.h"

namespace gpumend {
namespace {

Gate validated(const Proposal& proposal, const Policy& policy, const Consent& consent) {
  if (consent.unattended) {
    return {
        "validated", *consent.unattended,
        fmt::format("the policy {} consent for {}", *consent.unattended ? "gives" : "withholds", proposal.signature)};
  }
  if (policy.mode == Mode::automatic) return {"validated", true, "the mode is automatic"};
  return {"validated", false, fmt::format("the mode is {} and {} has no consent", policy.mode, proposal.signature)};
}

Gate data_loss(const Proposal& proposal, const Consent& consent) {
  if (!loses_data(proposal.action)) return {"data-loss", true, "it is reversible and keeps local data"};
  return {"data-loss", consent.data_loss,
          fmt::format("it cannot be undone and loses local data, for which {} has {}", proposal.signature,
                      consent.data_loss ? "consent" : "no consent")};
}

// Whoever cordoned the node may be flashing its firmware or chasing this very fault.
Gate ownership(const Proposal& proposal) {
  const std::string name(ownership_gate);
  if (!proposal.foreign_cordon) return {name, true, "nobody else has the node cordoned"};
  return {name, false, fmt::format("someone else cordoned the node ('{}')", *proposal.foreign_cordon)};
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

Ruling authorize(const Proposal& proposal, const Policy& policy) {
  const auto given = policy.consent.find(proposal.signature);
  const Consent consent = given == policy.consent.end() ? Consent() : given->second;
  Ruling ruling{{validated(proposal, policy, consent), data_loss(proposal, consent), ownership(proposal)}};
  if (!proposal.doubt.empty()) ruling.gates.push_back({"doubt", false, proposal.doubt});
  return ruling;
}

}  // namespace gpumend
