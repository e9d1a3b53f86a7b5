#include "engine/node/renaming.h"

namespace gpumend {

Reply Renaming::give_up(const event::Rename& event) {
  return membership_.remove(event.by, event.new_name).map([&] {
    whole_.faults.clear();
    whole_.signals.clear();
    whole_.conditions.clear();  // or what the checks find would be no news, if the name enrols again
    whole_.host.reset();
    whole_.membership.former_names.clear();
  });
}

void Renaming::inherit(const NodeRecord& past, const HealthRecord& past_health, bool has_enrolled,
                       const event::Actor& by) {
  log_.write(HistoryKind::enrolment, fmt::format("Renamed from {}{}", past.name.str(), because(by)), by.actor);
  std::vector<FormerName>& names = whole_.membership.former_names;
  names.insert(names.end(), past.membership.former_names.begin(), past.membership.former_names.end());
  names.push_back({past.name, now_});

  if (!has_enrolled) inherit_agent(past, past_health, by);
  inherit_faults(past.faults, past.attempts);
  if (!whole_.host) whole_.host = past.host;
  if (!whole_.returned) whole_.returned = past.returned;
}

FormerMachine Renaming::give_up_former(const std::string& machine) {
  FormerMachine former;
  for (const FormerMachine& each : whole_.former_machines) {
    if (each.id == machine) former = each;
  }
  std::erase_if(whole_.former_machines, [&](const FormerMachine& each) { return each.id == machine; });
  return former;
}

void Renaming::inherit_former(const FormerMachine& former, const NodeName& old_name) {
  log_.write(HistoryKind::enrolment,
             fmt::format("This machine was once {}, and still has the faults that it left with", old_name.str()));
  inherit_faults(former.faults, former.attempts);
  // The cordon of the machine that it replaces was about to be lifted.
  if (in<phase::Releasing>() && !whole_.faults.empty()) {
    case_.take_up(OpenFault(*next_fault(whole_.faults)));
    case_.move_to(phase::Planning{});
  }
}

void Renaming::inherit_faults(const OpenFaults& faults, const std::vector<Attempt>& tried) {
  Attempts attempts(whole_.attempts);
  for (const Attempt& attempt : tried) attempts.bring_along(attempt);
  std::ranges::stable_sort(whole_.attempts, {}, &Attempt::time);
  for (const OpenFault& fault : faults) add_fault(whole_.faults, fault);
}

void Renaming::inherit_agent(const NodeRecord& past, const HealthRecord& past_health, const event::Actor& by) {
  const NodeMembership& name_was = whole_.membership;
  if (name_was.absence == Absence::removed && name_was.renamed_to != past.name) {  // another machine had this name
    whole_.faults.clear();
    whole_.attempts.clear();
    if (has_incident()) case_.close();
  }
  membership_.enrolled(false);
  whole_.membership.changed = now_;
  whole_.log = past.log;
  whole_.earlier_boots = past.earlier_boots;
  whole_.enrolled_at = past.enrolled_at;
  whole_.identity = past.identity;
  whole_.signals = past.signals;
  whole_.conditions = past.conditions;
  health_.edit() = past_health;
  health_.edit().node = name();
  enrolment_.allow_once_more({by.actor, "it has a new name"});
}

}  // namespace gpumend
