#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/scheduler.h"

namespace gpumend {

// The checkpoints that jobs' owners have reported through the API. A report counts only for a job that the scheduler
// gives to the owner who made it, so nobody can make another's job look saved.
class ReportedCheckpoints {
 public:
  // Returns the record to store, or none if this owner has reported too many jobs lately.
  [[nodiscard]] std::optional<Checkpoint> report(const std::string& owner, const std::string& job, bool local,
                                                 Time now);
  // Takes a record that `report` once returned.
  void remember(const Checkpoint& stored);

  // Gives the job its owner's last report, if that is newer than what the scheduler knows.
  void apply_to(Job& job) const;

  // The clock was set. Returns the records to store again.
  [[nodiscard]] std::vector<Checkpoint> shift_times(Duration by);

 private:
  void forget_oldest();

  std::map<std::string, Checkpoint> by_key_;
  std::set<std::pair<Time, std::string>> by_age_;
};

}  // namespace gpumend
