#pragma once

#include <string>
#include <vector>

#include "model/records.h"
#include "policy/policy.h"

namespace gpumend {

struct Proposal {
  std::string signature;
  Action action = Action::none;
  std::optional<std::string> foreign_cordon;  // the reason, if someone else has the node cordoned
  std::string doubt;                          // anything else that makes this a person's call
};

struct Ruling {
  std::vector<Gate> gates;

  [[nodiscard]] bool unattended() const;
  // The reasons of the gates that failed.
  [[nodiscard]] std::string objections() const;
};

// The gate that an approval does not cover unless the approver saw it fail.
constexpr std::string_view ownership_gate = "ownership";

// Decides whether a repair may start unattended. The ruling lists every gate that it passed or failed.
[[nodiscard]] Ruling authorize(const Proposal& proposal, const Policy& policy);

}  // namespace gpumend
