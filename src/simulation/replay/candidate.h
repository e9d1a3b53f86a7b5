#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "policy/policy.h"

namespace gpumend::replay {

constexpr std::string_view oracle_name = "oracle";

// A policy to be replayed.
struct Candidate {
  std::string name;
  Policy policy;
  std::vector<PolicyOverride> overrides;
  bool knows_cures = false;
  std::vector<std::string> notes;  // on what its file says that a replay does not use
};

// Knows each fault's cure, and orders it at once, past every limit and with no validation.
[[nodiscard]] Candidate oracle();

// The files in replay/policies/, each under its policy's name.
[[nodiscard]] std::vector<TextFile> shipped_policies();

// `file` is a controller's configuration, or its policy section alone. Each of `changes` is a section to lay over that.
// Overrides need the site's inventory.
[[nodiscard]] Result<Candidate> read_candidate(const Catalog& catalog, const TextFile& file,
                                               std::span<const TextFile> changes, const Inventory* inventory);

}  // namespace gpumend::replay
