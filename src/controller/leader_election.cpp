// How a controller comes to lead, at its start, after its store has failed, or when the leader has gone.

#include <malloc.h>

#include "controller/controller.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr Duration between_recoveries = 1s;
constexpr Duration between_lease_reads = 250ms;

}  // namespace

Controller::LeaderStatus Controller::leader_status() const {
  const std::scoped_lock lock(mutex_);
  return leader_status_;
}

Leader Controller::identity() const {
  Leader self = setup_.self;
  if (setup_.certificate) self.pin = setup_.certificate->current().pin;
  return self;
}

Result<std::optional<Leader>> Controller::try_to_lead() {
  // A connection to PostgreSQL that has failed is closed for good.
  if (config_.store.shared() && !leader_status_.store_works) {
    auto opened = setup_.folder->open_store();
    if (!opened) return failure(opened);
    store_ = std::move(*opened);
  }
  const auto continuity = setup_.folder->compare(store_);
  if (!continuity) return failure(continuity);
  auto other = lease_.other_leader(store_, identity());
  if (!other) return other;
  if (*other) return stand_by(*continuity).map([&] { return *other; });
  // A controller that cannot write must not look healthy, or take the lease from one that can.
  if (const auto room = leader_status_.store_works ? Result<>() : store_.prove_room(); !room) return failure(room);
  return lease_.take(store_, identity()).map([](bool taken) { return taken ? std::nullopt : std::optional(Leader()); });
}

Result<> Controller::stand_by(DataFolder::Continuity continuity) {
  if (continuity == DataFolder::Continuity::went_back) {
    return fail(
        "the store has lost history that this controller has seen, and the leader has not noticed. Stop the leader, so "
        "that this controller takes over and pauses the fleet");
  }
  const auto position = store_.position();
  auto tokens = position.and_then([&](const auto&) { return store_.tokens(); });
  if (!tokens) return failure(tokens);
  setup_.folder->note(*position, false);
  setup_.folder->note(*tokens);
  authenticator_.set_tokens(std::move(*tokens));
  return settings_.follow(store_, [this] {
    if (started_) reread_file();
  });
}

void Controller::recover() {
  const auto other = try_to_lead();
  other_ = other.value_or(std::nullopt);
  if (!other) health_ = failure(other);
  if (other_) health_ = fail("another controller leads");
  const bool leads = other && !other_;
  if (other_) stood_by_ = true;
  if (leads) {
    if (std::exchange(stood_by_, false)) reread_file();
    load();
  }
  commit();
  if (health_) health_ = store_.position().map([&](const auto& position) { setup_.folder->note(position, true); });
  if (leads && !health_) lease_.resign(store_, identity());  // another controller may do better
  save_folder(DataFolder::Urgency::can_wait);
  read_clock();
  next_recovery_ = steady_clock() + (other_ ? between_lease_reads : between_recoveries);
}

void Controller::make_up_for_lost_commits() {
  const DataFolder& folder = *setup_.folder;
  const auto continuity = folder.compare(store_);
  health_ = continuity.map(discard);
  if (continuity == DataFolder::Continuity::went_back) {
    health_ = store_.mark_restored(now_, "gpumend", "the store has gone back in time")
                  .map([&](HistoryEntry entry) { history_due_.push_back(std::move(entry)); })
                  .and_then([&] { return folder.replace_credentials_again(store_); });
    record({.time = now_,
            .kind = HistoryKind::page,
            .actor = "gpumend",
            .text =
                "The store has lost its latest commits, as when an older copy takes its place. The fleet is paused, "
                "since a repair, a pause or an exclusion may have been forgotten. Compare 'gpumend nodes' with the "
                "scheduler, look at 'gpumend suspensions', and then run 'gpumend resume'"});
  }
  // This is needed even if the store continues, since a restore may have run in another controller's folder.
  if (health_) {
    health_ = folder.revoke_tokens_again(store_, now_).map([&](std::vector<HistoryEntry> entries) {
      std::ranges::move(entries, std::back_inserter(history_due_));
    });
  }
}

void Controller::load() {
  engine_ = Engine(catalog(), {}, {});  // free the old one first, or the fleet would be in memory twice
  loaded_ = true;
  now_ = clock_.read().time;
  make_up_for_lost_commits();
  choose_settings_on_leading();
  if (!health_) return;
  auto tokens = store_.tokens();
  auto credentials = store_.credentials();
  auto snapshot = store_.load();
  health_ = tokens.map(discard).and_then([&] { return credentials.map(discard); }).and_then([&] {
    return snapshot.map(discard);
  });
  if (!health_) return;
  TokenBook book(std::move(*tokens), "gpumend", now_);
  if (const auto taken = book.take_files(config_.data); !taken) {
    // A bad token file stops the controller from starting. Once it runs, it leads with the tokens that it has.
    if (!started_) health_ = taken;
    if (!health_) return;
    log_error(taken.error().message);
  }
  keep(book);
  authenticator_.set_credentials(std::move(*credentials));
  engine_ = Engine(catalog(), config_.settings, std::move(*snapshot));
  listeners_.restart_at_next_commit();
  outbox_.hurry(config_.targets, store_);
  resume_clock();
  std::ignore = apply(event::Start{});
  ::malloc_trim(0);
}

void Controller::step_down() {
  if (!std::exchange(loaded_, false)) return;
  effects_.halt();
  listeners_.stop();
  authenticator_.set_credentials(std::nullopt);
  engine_ = Engine(catalog(), {}, {});
  log_warning("no longer leads, and has stopped what it had under way");
}

void Controller::publish_status() {
  const Leader other = other_.value_or(Leader());
  const LeaderStatus fresh{health_.has_value(), health_ || other_, config_.store.shared(), settings_.file_differs()};
  if (other != followed_) setup_.follows(other);
  if (std::exchange(followed_, other).holder != other.holder && !other.url.empty())
    log_info("stands by, and passes calls to the leader at " + other.url);
  // The cause may change, as when a database that was down comes back empty.
  const std::string failure = fresh.store_works ? "" : health_.error().message;
  if (std::exchange(logged_failure_, failure) != failure && !failure.empty())
    log_error("nothing is done or accepted until the store works: " + failure);
  if (fresh == leader_status_) return;
  if (!fresh.store_works && leader_status_.store_works) setup_.metrics->count_store_failure();
  if (fresh.store_works && !leader_status_.store_works) log_info("the store works again");
  if (fresh.policy_differs && !leader_status_.policy_differs)
    log_warning("its file has other settings than those in force");
  if (fresh.leads && !leader_status_.leads && fresh.shared) log_info("leads");
  const std::scoped_lock lock(mutex_);
  leader_status_ = fresh;
}

}  // namespace gpumend
