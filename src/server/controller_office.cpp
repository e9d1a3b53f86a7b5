// How a controller comes to lead, at its start, after its store has failed, or when the leader has gone.

#include <malloc.h>

#include "platform/log.h"
#include "server/controller.h"

namespace gpumend {
namespace {

constexpr Duration between_recoveries = 1s;
constexpr Duration between_looks = 250ms;

}  // namespace

Controller::Office Controller::office() const {
  const std::scoped_lock lock(mutex_);
  return office_;
}

Leader Controller::identity() const {
  Leader self = setup_.self;
  if (setup_.certificate) self.pin = setup_.certificate->current().pin;
  return self;
}

Result<std::optional<Leader>> Controller::contend() {
  // A connection to PostgreSQL that has failed is closed for good.
  if (config_.store.shared() && !office_.store_works) {
    auto opened = Store::open(config_.store);
    if (!opened) return failure(opened);
    store_ = std::move(*opened);
  }
  auto other = lease_.contend(store_, identity());
  if (!other) return other;
  // Reading proves nothing about a full disk.
  const auto write = [&](FleetRecord same) { return store_.write(Step{.fleet = std::move(same)}); };
  const Result<> ready = *other ? store_.tokens().map([&](auto all) { keyring_.set_tokens(std::move(all)); })
                                : store_.fleet().and_then(write).and_then([&] { return store_.commit(); });
  return ready.map([&] { return *other; });
}

void Controller::recover() {
  const auto other = contend();
  other_ = other.value_or(std::nullopt);
  if (!other) health_ = failure(other);
  if (other_) health_ = fail("another controller leads");
  if (other_) {
    stood_by_ = true;
    const bool news = !other_->url.empty() && other_->policy != followed_.policy;
    if (started_ && news && other_->policy != setup_.self.policy) catch_up();
  } else if (other) {
    if (std::exchange(stood_by_, false)) catch_up();
    load();
  }
  commit();
  now_ = wall_clock();
  next_recovery_ = steady_clock() + (other_ ? between_looks : between_recoveries);
}

void Controller::catch_up() {
  if (const auto reloaded = reload("gpumend"); !reloaded) log_error(reloaded.error().message);
}

void Controller::load() {
  engine_ = Engine(catalog(), {}, {});  // or the fleet would be in memory twice
  loaded_ = true;
  auto tokens = store_.tokens();
  auto credentials = store_.credentials();
  auto snapshot = store_.load();
  health_ = tokens.map(discard)
                .and_then([&] { return credentials.map(discard); })
                .and_then([&] { return snapshot.map(discard); })
                .and_then([&] { return fill_inventory(config_); });
  if (!health_) return;
  now_ = wall_clock();
  TokenBook book(std::move(*tokens), "gpumend", now_);
  if (const auto taken = book.take_files(config_.data); !taken) {
    // Only a start is refused for it. Later, the fleet must be led with the tokens that there are.
    if (!started_) health_ = taken;
    if (!health_) return;
    log_error(taken.error().message);
  }
  keep(book);
  keyring_.set_credentials(std::move(*credentials));
  engine_ = Engine(catalog(), config_.settings, std::move(*snapshot));
  mirror_is_stale_ = true;
  outbox_.hurry(config_.targets, store_);
  std::ignore = apply(event::Start{});
  ::malloc_trim(0);
}

Result<> Controller::fill_inventory(Config& config) {
  if (config.has_inventory_file) return {};
  return store_.inventory().map(
      [&](Inventory rows) { config.settings.inventory = std::make_shared<const Inventory>(std::move(rows)); });
}

void Controller::step_down() {
  if (!std::exchange(loaded_, false)) return;
  effects_.halt();
  mirror_.reset();
  keyring_.set_credentials(std::nullopt);
  engine_ = Engine(catalog(), {}, {});
  log_warning("no longer leads, and has stopped what it had under way");
}

void Controller::publish() {
  const Leader other = other_.value_or(Leader());
  const Office fresh{health_.has_value(), health_ || other_, config_.store.shared(),
                     !other.url.empty() && other.policy != setup_.self.policy};
  if (other != followed_) setup_.follows(other);
  if (std::exchange(followed_, other).holder != other.holder && !other.url.empty())
    log_info("stands by, and passes calls to the leader at " + other.url);
  if (fresh == office_) return;
  if (!fresh.store_works) log_error("nothing is done or accepted until the store works: " + health_.error().message);
  if (fresh.store_works && !office_.store_works) log_info("the store works again");
  if (fresh.policy_differs)
    log_warning("its policy differs from the leader's, and would come into force at a failover");
  if (fresh.leads && fresh.shared) log_info("leads");
  const std::scoped_lock lock(mutex_);
  office_ = fresh;
}

}  // namespace gpumend
