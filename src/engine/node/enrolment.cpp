#include "engine/node/enrolment.h"

#include "engine/node/clones.h"

namespace gpumend {
namespace {

constexpr Duration enrolment_window = 24h;

}  // namespace

Reply Enrolment::enrol(const event::Enrol& event) {
  if (boot().empty()) {
    enrol_for_the_first_time(event.log_end);
  } else if (Reply allowed = enrol_again(event.log_end); !allowed) {
    return allowed;
  }
  // Only one machine has the new credential, so there is nothing left to dispute.
  identity_ = {};
  watch_ = {};
  return {};
}

void Enrolment::enrol_for_the_first_time(const LogMark& end) {
  const bool is_new = policy_.burn_in.at_enrolment && may_open_incident() && !has_incident();
  agent_.listening_since = now_;
  position_.boot = end.boot;
  enrolled_at_ = end;
  seeks_cordon_ = fleet_.record.ever_restored;
  log_.write(HistoryKind::enrolment,
             fmt::format("Enrolled in boot {}{}", end.boot, is_new || has_incident() ? "" : ", and adopted as it is"),
             by_agent);
  if (const Inventory& known = *settings().inventory; !known.empty() && !known.contains(name())) {
    log_.page("The node is not in the inventory, so it has no location, failure domain or policy override");
  }
  if (is_new) service_life_.burn_in({"policy", ""});
}

Reply Enrolment::enrol_again(const LogMark& end) {
  const bool restarted = end.boot != boot();
  const bool diskless = restarted && std::ranges::any_of(settings().diskless, [&](const std::string& pattern) {
                          return matches_glob(pattern, name().str());
                        });
  // A ticket stays open for days. While the node's own agent reports, another cannot be its successor.
  const bool replaceable = !in<phase::Ticketed>() || !agent_.heard || now_ - *agent_.heard >= fleet_.start_grace();
  const bool invited = now_ < may_enrol_until_ || (has_incident() && incident().may_enrol && replaceable);
  if (!diskless && !invited) {
    return refuse(Refusal::Kind::conflict,
                  "{0} is already enrolled. If its agent lost its credential, run 'gpumend reenrol {0}'", name().str());
  }
  may_enrol_until_.reset();
  if (has_incident()) case_.edit().may_enrol = false;
  log_.write(HistoryKind::enrolment, "Enrolled again with a new credential", by_agent);
  if (restarted) {
    boots_.begin(end.boot);  // all of this boot counts: a fault at start-up means that the repair failed
  } else if (end.position < position_.position) {
    position_.position = 0;  // the log is not the one that was reported, so it is read anew
    enrolled_at_ = end;
  } else {
    enrolled_at_ = position_.position > 0 ? position_ : enrolled_at_;
  }
  return {};
}

void Enrolment::note_refusal(const event::EnrolmentRefused& event) {
  // The node's own agent is reporting, so this boot is a copy's.
  if (event.boot != boot() && watch_.current_heard && current_boot_reports(fleet_, node_, now_))
    identity_.refused_boot = event.boot;
  if (!log_.should_log("enrolment refused", 24h)) return;
  log_.page(fmt::format("An agent with no credential claims to be this node. If it is, run 'gpumend reenrol {}'",
                        name().str()));
}

void Enrolment::allow_once_more(const event::Actor& by) {
  vouch_for(identity_);
  may_enrol_until_ = now_ + enrolment_window;
  log_.write(HistoryKind::enrolment,
             fmt::format("The node may enrol once more within {}{}", format_duration(enrolment_window), because(by)),
             by.actor);
}

}  // namespace gpumend
