#include "engine/node/node_step.h"

#include <stdexcept>

#include "engine/fleet/hosts.h"
#include "engine/node/making_room.h"
#include "engine/node/waiting.h"
#include "model/hours.h"

namespace gpumend {

Lifecycle::Lifecycle(Fleet& fleet, Node& node, Step& step, Time now)
    : fleet_(fleet),
      whole_(node),
      node_(node.record),
      live_(node.live),
      policy_(*node.policy),
      step_(step),
      now_(now),
      before_(node.record) {}

Incident& Lifecycle::incident() {
  if (!node_.incident) throw std::logic_error("no incident on " + node_.name.str());
  return *node_.incident;
}

Repair& Lifecycle::repair() {
  std::optional<Repair>& open = incident().repair;
  if (!open) throw std::logic_error("no repair on " + node_.name.str());
  return *open;
}

bool Lifecycle::in(Stage stage) const { return node_.incident && node_.incident->stage == stage; }

bool Lifecycle::before_acting() const {
  return in(Stage::planning) || in(Stage::held) || in(Stage::awaiting_approval) || in(Stage::draining);
}

void Lifecycle::start() {
  live_.listening_since = now_;
  if (in(Stage::repairing) && !incident().issued.outcome && !incident().issued.by_agent) {
    log(HistoryKind::action,
        fmt::format("The controller restarted before the {} answered. It is not issued again; the node will show "
                    "whether it ran",
                    repair().action));
  }
  if (node_.incident && node_.faults.empty()) {  // format 1 did not store them
    track_faults(SignalsGone::wiped);
    if (out_of_service(node_) && !in(Stage::validating) && !in(Stage::releasing)) keep_current_fault_open();
  }
  // Nor did it tell a repair's leave to enrol from a person's.
  if (node_.may_enrol_until && now_ >= *node_.may_enrol_until) {
    node_.may_enrol_until.reset();
    if (node_.incident && (in(Stage::repairing) || incident().ticket || incident().burn_in))
      incident().may_enrol = true;
  }
  expect_unknown_cordon();
  reconfigure();
}

void Lifecycle::reconfigure() {
  live_.next_look = now_;
  if (!node_.incident && !node_.signals.empty()) {
    apply_mutes();
    review(false);
  }
  // A fault that came while the mode was observe has not yet stopped the node's validation.
  if ((in(Stage::validating) || in(Stage::releasing)) && !incident().makes_room && worst_fault()) review(false);
  announce_cordon_left_by_observing();
}

void Lifecycle::finish() {
  tend_reservation();
  if (node_.incident && excuse_outages()) review(true);
  end_remote_ticket_if_outdated();
  postpone_ticket_for_urgent_fault();
  open_incident_for_faults();
  if (!node_.incident) inquire();
  if (only_observes(whole_)) {
    watch_while_observing();
  } else {
    advance();
  }
  rerun_failed_scripts();
  if (node_.incident && !incident().repair && !incident().ticket) incident().may_enrol = false;
  if (!node_.incident) end_requests(RequestState::dismissed, "the matter was dropped; the node's history says why");
  if (awaits_survey(fleet_, whole_) && fleet_.fabric.survey.value_or(PendingCall()).made < incident().opened) {
    fleet_.fabric.curious.insert(node_.name);
    fleet_.fabric.hurry_survey();
  }
  seek_cordon();
  if (const Ticket* ticket = node_.incident || before_.incident ? quarantine_of_host(fleet_, whole_) : nullptr)
    fleet_.quarantines_to_review.insert(ticket->node);
  if (!out_of_service(node_)) watch_silence();
  pack_health();
  tend_idle_test();
  account_for_outage();
  fleet_.set_wake(whole_, wake_);
  fleet_.reindex(before_, whole_, now_);
  if (node_ != before_) step_.nodes.push_back(node_);
  pack_health();
}

const HealthRecord& Lifecycle::health() const {
  if (health_) return *health_;
  std::optional<HealthRecord> stored = whole_.health.read();
  health_damaged_ = !stored;
  return health_.emplace(std::move(stored).value_or(HealthRecord{node_.name}));
}

HealthRecord& Lifecycle::edit_health() {
  health_changed_ = true;
  return health_ ? *health_ : health_.emplace(HealthRecord(health()));
}

// The agent's next report fills a new record. What only the old one knew may still be dug out of its bytes.
void Lifecycle::save_damaged_health() {
  const std::span bytes(reinterpret_cast<const unsigned char*>(whole_.health.bytes.data()), whole_.health.bytes.size());
  std::string text = fmt::format("{:02x}\n", fmt::join(bytes, ""));
  step_.saved_evidence.push_back({0, node_.name, 0, now_, "damaged-health-record.hex", text.size(), std::move(text)});
  page(fmt::format(
      "The node's stored health record is damaged, so check the store's disk. The record starts afresh: gpumend no "
      "longer knows which parts the node had, or how fast they were. Compare 'gpumend health {0}' with what it should "
      "have. 'gpumend evidence {0}' has the damaged bytes",
      node_.name.str()));
  if (node_.incident) incident().doubt = "its health record was damaged, so validation cannot tell that a part is gone";
  health_changed_ = true;
}

void Lifecycle::pack_health() {
  if (std::exchange(health_damaged_, false)) save_damaged_health();
  if (!std::exchange(health_changed_, false)) return;
  step_.health.push_back(PackedHealth::of(health()));
  whole_.health = PackedHealth(step_.health.back());  // a copy, or it would keep the larger buffer
}

void Lifecycle::advance() {
  if (in(Stage::repairing)) watch_action();
  if (!node_.incident) return;
  Incident& open = incident();
  if (const auto retry = open.validation.retry_at; retry && in(Stage::validating)) {
    if (now_ >= *retry) {
      open.validation.retry_at.reset();
      ask_for_checks();
    } else {
      wake_by(*retry);
    }
  }
  if (open.remind_at && now_ >= *open.remind_at) remind();
  if (open.remind_at) wake_by(*open.remind_at);
  if (out_of_service(node_) && !in(Stage::repairing)) poll();
  if (const auto blocker = in(Stage::queued) ? blocker_to_leaving(fleet_, whole_, now_) : std::nullopt) {
    if (blocker->until) wake_by(*blocker->until);
    if (node_to_make_room(fleet_, whole_, {}, now_) != nullptr) fleet_.room_appeared = true;
  } else if (in(Stage::queued)) {
    fleet_.room_appeared = true;
  }
}

void Lifecycle::remind() {
  if (in(Stage::retired)) {
    page("The node is retired, but its cordon could not be confirmed. Make sure that the scheduler does not use it");
    live_.scheduler_error.clear();
    return incident().remind_at.reset();
  }
  if (in(Stage::inquiry) && !incident().repair) {
    ask_about_doubt("the agent's checks did not answer");
    return;
  }
  const auto waited = std::chrono::floor<std::chrono::seconds>(now_ - incident().opened);
  std::string text = fmt::format("After {} the node still waits for {}", format_duration(waited),
                                 waiting_for(fleet_, whole_, now_).what);
  if (out_of_service(node_)) {
    text += fmt::format(". Its {} GPUs have been closed to new work for {:.0f} GPU-hours", whole_.place.gpus,
                        static_cast<double>(whole_.place.gpus) * hours(waited));
  }
  // A breaker pages for all its nodes at once, and whoever gave an order knows of it.
  const bool covered =
      (in(Stage::queued) || in(Stage::draining) || in(Stage::ticketed)) && blocker_to_planning(fleet_, whole_, now_);
  // The node that its host is worked on for has reminders of its own.
  const bool waits_for_host = in(Stage::releasing) && blocker_to_returning_to_host(fleet_, whole_);
  if (!covered && !waits_for_host) page(std::move(text));
  incident().remind_at = now_ + policy_.approval.deadline;
}

void Lifecycle::enter(Stage stage) {
  Incident& open = incident();
  // The cordon may be gone by gpumend's own hand, which is no override.
  if (open.stage == Stage::releasing) open.cordon.expected = false;
  if (open.stage == Stage::validating && stage != Stage::validating)
    end_test_run(TestState::cancelled, "a person chose another course");
  live_.test_job.reset();
  live_.next_test_job = {};
  open.makes_room = false;
  if (stage != Stage::releasing) open.forced = false;
  if (stage != Stage::validating && stage != Stage::releasing) open.validation = {};
  open.stage = stage;
  open.stage_since = now_;
  switch (stage) {
    case Stage::planning:
    case Stage::retired:
    case Stage::releasing: open.remind_at = now_ + stall_limit; break;
    case Stage::inquiry: open.remind_at = now_ + policy_.validation.timeout; break;
    case Stage::validating: open.remind_at = now_ + policy_.validation.timeout + policy_.validation.soak; break;
    case Stage::queued:
    case Stage::parked:
    case Stage::draining: open.remind_at = now_ + policy_.approval.deadline; break;
    // The deadline itself is acted on at a look. This is for a scheduler that cannot be read.
    case Stage::awaiting_approval: open.remind_at = now_ + policy_.approval.deadline + stall_limit; break;
    case Stage::ticketed:
      open.remind_at = now_ + policy_.approval.deadline + stall_limit;
      if (open.ticket && open.ticket->free_to_touch) open.remind_at.reset();
      break;
    case Stage::held:
    case Stage::repairing: open.remind_at.reset(); break;
  }
  if (live_.call) live_.call->stale = true;
  live_.next_look = now_;
}

void Lifecycle::close() {
  end_repair(RepairState::cancelled, "the incident is over");
  end_ticket(TicketState::cancelled);
  drop_ticket(TestState::cancelled);
  end_test_run(TestState::cancelled, "the node was returned without it");
  node_.incident.reset();
  node_.job_refused.reset();
  if (live_.call) live_.call->stale = true;
  live_.scheduler_error.clear();
  live_.status = {};
  live_.next_look = now_ + fleet_.settings.silence;
}

void Lifecycle::wake_by(Time time) { wake_ = std::min(time, wake_.value_or(time)); }

void Lifecycle::log(HistoryKind kind, std::string text, std::string_view actor) {
  log_about(node_.incident ? node_.incident->fault.component : Component(), kind, std::move(text), actor);
}

void Lifecycle::log_about(const Component& part, HistoryKind kind, std::string text, std::string_view actor) {
  step_.history.push_back({.node = node_.name,
                           .time = now_,
                           .kind = kind,
                           .actor = std::string(actor),
                           .text = std::move(text),
                           .serial = part.serial});
}

void Lifecycle::page(std::string text, Topic topic) {
  log(HistoryKind::page, std::move(text));
  step_.history.back().topic = topic;
}

Diagnosis Lifecycle::fault_named(std::string_view signature, std::string summary) const {
  const Signature& known = *fleet_.catalog->find(signature);
  return {.signature = known.name, .verdict = known.verdict, .ladder = known.ladder, .summary = std::move(summary)};
}

void Lifecycle::save_repair() { step_.repairs.push_back(repair()); }

std::string ending_of(const Repair& repair) {
  return fmt::format("Repair {} ({}) {}{}: {}", repair.id, repair.action,
                     repair.state == RepairState::cancelled ? "was " : "", repair.state, repair.outcome);
}

void Lifecycle::end_repair(RepairState state, std::string outcome, std::string_view actor) {
  if (!incident().repair) return;
  Repair& ended = repair();
  ended.state = state;
  ended.outcome = std::move(outcome);
  ended.ended = now_;
  log(HistoryKind::action, ending_of(ended), actor);
  save_repair();
  if (ended.issued) incident().may_enrol = false;
  incident().repair.reset();
}

}  // namespace gpumend
