#include "engine/node/attempts.h"

#include <algorithm>

namespace gpumend {

const Attempt* Attempts::last_against(const Diagnosis& fault) const {
  const auto last = std::find_if(attempts_.rbegin(), attempts_.rend(),
                                 [&](const Attempt& each) { return counts_against(fault, each); });
  return last == attempts_.rend() ? nullptr : &*last;
}

void Attempts::add(const Diagnosis& fault, Action action, Time now, std::uint64_t case_id) {
  attempts_.push_back({fault.signature, fault.component, action, now, case_id});
}

void Attempts::add_rung(const Diagnosis& fault, const Repair& repair, Time now) {
  const Attempt* last = last_against(fault);
  const bool ladder_repeats_it = std::ranges::count(fault.ladder, repair.action) > 1;
  const bool same_case = last != nullptr && last->signature == fault.signature &&
                         (last->action < repair.action || (ladder_repeats_it && last->action == repair.action));
  add(fault, repair.action, now, same_case ? last->case_id : repair.id);
}

void Attempts::bring_along(const Attempt& attempt) {
  if (std::ranges::count(attempts_, attempt) == 0) attempts_.push_back(attempt);
}

void Attempts::keep_only_for_the_part(const Diagnosis& fault) {
  for (Attempt& each : attempts_) each.part_only = each.part_only || counts_against(fault, each);
  std::erase_if(attempts_, [](const Attempt& each) {
    return each.part_only && (each.component.serial.empty() || each.action == Action::ticket);
  });
}

void Attempts::forget_up_to(Time time) {
  std::erase_if(attempts_, [&](const Attempt& each) { return each.time <= time; });
}

void Attempts::forget_last() {
  if (!attempts_.empty()) attempts_.pop_back();
}

void Attempts::forget_case(std::uint64_t case_id) {
  std::erase_if(attempts_, [&](const Attempt& each) { return each.case_id == case_id; });
}

void Attempts::forget_signature(std::string_view signature) {
  std::erase_if(attempts_, [&](const Attempt& each) { return each.signature == signature; });
}

void Attempts::forget_tickets() {
  std::erase_if(attempts_, [](const Attempt& each) { return each.action == Action::ticket; });
}

}  // namespace gpumend
