#pragma once

#include "model/records.h"
#include "policy/ladder.h"

namespace gpumend {

// What has been tried on one node lately. The ladder climbs past these.
class Attempts {
 public:
  explicit Attempts(std::vector<Attempt>& stored) : attempts_(stored) {}

  // The latest that counts against this fault, or null.
  [[nodiscard]] const Attempt* last_against(const Diagnosis& fault) const;

  // `case_id` groups the rungs of one climb. It is the id of the climb's first repair.
  void add(const Diagnosis& fault, Action action, Time now, std::uint64_t case_id = 0);
  // An action that was issued. It joins the last attempt's case if it is the next rung against the same fault.
  void add_rung(const Diagnosis& fault, const Repair& repair, Time now);
  // One that was made on a part, while the part was in another node.
  void bring_along(const Attempt& attempt);

  // A technician has been at the fault, so a later fault starts from the first rung, unless it is on the same part.
  void keep_only_for_the_part(const Diagnosis& fault);
  void forget_up_to(Time time);
  void forget_last();
  void forget_case(std::uint64_t case_id);
  void forget_signature(std::string_view signature);
  void forget_tickets();
  void forget_all() { attempts_.clear(); }

 private:
  std::vector<Attempt>& attempts_;
};

}  // namespace gpumend
