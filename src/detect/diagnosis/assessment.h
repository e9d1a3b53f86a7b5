#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "model/diagnosis.h"

namespace gpumend {

// The answer to "what is wrong here?" for everything that someone handed in.
struct Assessment {
  Verdict verdict = Verdict::inconclusive;
  Action action = Action::none;
  std::set<unsigned> xids;
  std::vector<Diagnosis> diagnoses;  // the most serious first
  std::vector<Signal> ignored;       // harmless, withdrawn, or from an earlier boot
  std::vector<std::string> notes;    // what could not be read, and what to collect
  std::set<std::string> sources;     // the kinds of evidence that were understood
  std::set<std::string> driver_versions;
  std::set<std::string> hosts;  // every one that the evidence names
};

// Says why a signal in `Assessment::ignored` did not count.
[[nodiscard]] std::string_view why_ignored(const Catalog& catalog, const Signal& signal);

// `unread` says what could not be read at all. With anything unread or unrecognised, the verdict is at
// best inconclusive.
[[nodiscard]] Assessment assess(const Catalog& catalog, std::span<const Findings> inputs,
                                std::vector<std::string> unread = {}, const Profile* profile = nullptr);

}  // namespace gpumend
