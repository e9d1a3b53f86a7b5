#pragma once

#include "engine/node/node_log.h"

namespace gpumend {

// One node's health record during a step. The record is kept packed, so it is unpacked when it is first wanted, and
// packed again only if it was changed.
class NodeHealth {
 public:
  NodeHealth(PackedHealth& stored, NodeLog& log, Outputs& outputs) : stored_(stored), log_(log), out_(outputs) {}

  [[nodiscard]] const HealthRecord& get() const;
  [[nodiscard]] HealthRecord& edit();

  // Ends the test or the burn-in that is running, if one is.
  void end_test_run(TestState state, const std::string& outcome);
  // Gives them the results that have arrived.
  void add_results(const std::vector<CheckResult>& results);

  // Puts a changed record into the step. Returns whether the stored record was found damaged, in which case a person
  // has been paged and the record starts afresh.
  bool save();

 private:
  void keep_damaged_bytes();

  PackedHealth& stored_;
  NodeLog& log_;
  Outputs& out_;
  mutable std::optional<HealthRecord> record_;
  mutable bool damaged_ = false;
  bool changed_ = false;
};

}  // namespace gpumend
