#include "server/controller.h"

#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr Duration between_recoveries = 1s;
// The wall clock may be stepped while the thread sleeps.
constexpr Duration longest_sleep = 1s;

void announce(const HistoryEntry& entry) {
  const std::string text = fmt::format("{}: {}: {}", entry.node ? entry.node->str() : "fleet", entry.kind, entry.text);
  if (entry.kind == HistoryKind::page) {
    log_warning(text);
  } else {
    log_info(text);
  }
}

}  // namespace

Controller::Controller(const Catalog& catalog, Config config, Reread reread, Store store)
    : catalog_(&catalog),
      config_(std::move(config)),
      reread_(std::move(reread)),
      store_(std::move(store)),
      engine_(catalog, config_.settings, {}),
      now_(wall_clock()),
      effects_([this](Event result) { deliver(std::move(result)); }),
      outbox_([this](Delivery delivery, SendResult result) {
        post([delivery = std::move(delivery), result = std::move(result)](Controller& self) {
          const auto settled = self.outbox_.settle(delivery, result, self.store_, self.now_);
          if (self.health_) self.health_ = settled;
          return AfterCommit();
        });
      }) {}

void Controller::deliver(Event result) {
  post([result = std::move(result)](Controller& self) {
    std::ignore = self.apply(result);  // there is nobody to tell of a refusal
    return AfterCommit();
  });
}

Controller::~Controller() = default;

Result<std::unique_ptr<Controller>> Controller::start(const Catalog& catalog, Config config, Reread reread,
                                                      Store store) {
  std::unique_ptr<Controller> controller(
      new Controller(catalog, std::move(config), std::move(reread), std::move(store)));
  controller->load();
  controller->commit();
  if (!controller->health_) return failure(controller->health_);
  controller->thread_ = std::jthread([self = controller.get()](const std::stop_token& stop) { self->run(stop); });
  return controller;
}

void Controller::post(Work work) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(work));
  }
  arrived_.notify_one();
}

void Controller::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Time wake = health_ ? engine_.next_wake().value_or(Time::max()) : next_recovery_;
    std::vector<Work> batch;
    {
      std::unique_lock lock(mutex_);
      arrived_.wait_for(lock, stop, std::min(wake - wall_clock(), longest_sleep), [&] { return !waiting_.empty(); });
      batch.swap(waiting_);
    }
    turn(batch);
  }
}

void Controller::turn(const std::vector<Work>& batch) {
  now_ = wall_clock();
  if (!health_ && now_ >= next_recovery_) {
    next_recovery_ = now_ + between_recoveries;
    load();
    // Reading proves nothing about a full disk.
    if (health_)
      health_ = store_.load().and_then([&](Snapshot saved) { return store_.write({.fleet = std::move(saved.fleet)}); });
    commit();
    if (health_) log_info("the store works again");
  }
  const bool was_healthy = health_.has_value();

  std::vector<AfterCommit> answers;
  for (const Work& work : batch) {
    if (AfterCommit answer = work(*this)) answers.push_back(std::move(answer));
  }
  if (const auto wake = engine_.next_wake(); wake && *wake <= now_) std::ignore = apply(event::Tick{});
  commit();
  if (was_healthy && !health_)
    log_error("nothing is done or accepted until the store works: " + health_.error().message);
  for (const AfterCommit& answer : answers) answer(health_);
}

tl::expected<void, Refusal> Controller::apply(const Event& event) {
  if (!health_) return {};  // the caller hears of it after the commit
  auto step = engine_.step(event, now_);
  if (!step) return tl::unexpected(std::move(step.error()));
  health_ = store_.write(*step).and_then([&] { return outbox_.take(event, *step, config_.targets, store_, now_); });
  if (mirror_) {
    for (const NodeRecord& node : step->nodes) notices_due_.insert(node.name);
    // What it waits for may have changed, though nothing is stored.
    if (const auto* look = std::get_if<event::Status>(&event)) notices_due_.insert(look->node);
  }
  std::ranges::move(step->effects, std::back_inserter(effects_due_));
  std::ranges::move(step->history, std::back_inserter(history_due_));
  return {};
}

void Controller::commit() {
  if (health_) health_ = store_.commit();
  if (health_) {
    for (Effect& effect : effects_due_) effects_.run(std::move(effect), config_.drivers);
    std::ranges::for_each(history_due_, announce);
    reflect();
    outbox_.send(config_.targets, store_, now_);
  } else {
    store_.roll_back();
  }
  effects_due_.clear();
  history_due_.clear();
  notices_due_.clear();
}

// Shows in Kubernetes what has just been committed.
void Controller::reflect() {
  std::vector<NodeNotice> notices;
  const auto add = [&](const NodeName& node) {
    if (auto notice = engine_.notice(node, now_)) notices.push_back(std::move(*notice));
  };
  if (std::exchange(mirror_is_stale_, false)) {
    mirror_.reset();
    if (!config_.drivers.kubernetes) return;
    for (const NodeSummary& each : engine_.summaries("", std::numeric_limits<std::size_t>::max(), now_)) add(each.name);
    mirror_ = std::make_unique<NodeMirror>(NodeMirror::Setup{config_.drivers.kubernetes, config_.node_detectors,
                                                             config_.settings.policy.mode == Mode::observe,
                                                             [this](Event event) { deliver(std::move(event)); }},
                                           notices);
  } else if (mirror_) {
    std::ranges::for_each(notices_due_, add);
    for (const NodeNotice& notice : notices) mirror_->show(notice);
  }
  if (!mirror_) return;
  for (const HistoryEntry& entry : history_due_) mirror_->record(entry);
}

void Controller::load() {
  auto snapshot = store_.load();
  auto holders = store_.credentials();
  if (!snapshot || !holders) {
    health_ = snapshot ? failure(holders) : failure(snapshot);
    return;
  }
  health_ = fill_inventory(config_);
  if (!health_) return;
  holders_ = std::move(*holders);
  digests_.clear();
  for (const auto& [digest, node] : holders_) digests_.emplace(node, digest);
  engine_ = Engine(*catalog_, config_.settings, std::move(*snapshot));
  mirror_is_stale_ = true;
  outbox_.hurry(config_.targets, store_);
  std::ignore = apply(event::Start{});
}

Result<> Controller::fill_inventory(Config& config) {
  if (config.has_inventory_file) return {};
  return store_.inventory().map(
      [&](Inventory rows) { config.settings.inventory = std::make_shared<const Inventory>(std::move(rows)); });
}

void Controller::configure(const event::By& by) {
  mirror_is_stale_ = true;
  outbox_.hurry(config_.targets, store_);
  std::ignore = apply(event::Configure{std::make_shared<const Settings>(config_.settings), by});
}

Result<> Controller::reload(const std::string& actor) {
  if (!health_) return health_;
  auto config = reread_();
  if (!config) return fail("{}. The old configuration stays", config.error().message);
  if (std::tie(config->address, config->port, config->data) != std::tie(config_.address, config_.port, config_.data)) {
    return fail("'listen' and 'data' change only with a restart. The old configuration stays");
  }
  if (auto filled = fill_inventory(*config); !filled) return filled;
  config_ = std::move(*config);
  configure({actor, fmt::format("Reloaded the configuration; the mode is {}", config_.settings.policy.mode)});
  return {};
}

Result<> Controller::import_inventory(Inventory rows, bool replace, const std::string& actor) {
  if (config_.has_inventory_file) return fail("the inventory comes from a file; edit that and run 'gpumend reload'");
  if (!health_) return {};
  const std::size_t given = rows.size();
  if (!replace) rows.insert(config_.settings.inventory->begin(), config_.settings.inventory->end());
  health_ = store_.write_inventory(rows);
  config_.settings.inventory = std::make_shared<const Inventory>(std::move(rows));
  configure({actor, fmt::format("Imported {} into the inventory", counted(given, "node"))});
  return {};
}

void Controller::resend(Delivery delivery) {
  if (!health_) return;
  delivery.state = DeliveryState::pending;
  health_ = store_.write(delivery);
  outbox_.hurry(config_.targets, store_);
}

const NodeName* Controller::holder_of(const std::string& credential_digest) const {
  const auto found = holders_.find(credential_digest);
  return found == holders_.end() ? nullptr : &found->second;
}

const Caller* Controller::caller_of(const std::string& token_digest) const {
  const auto found = config_.callers.find(token_digest);
  return found == config_.callers.end() ? nullptr : &found->second;
}

void Controller::set_credential(const NodeName& node, const std::string& digest) {
  if (!health_) return;
  health_ = store_.write_credential(node, digest);
  holders_.erase(std::exchange(digests_[node], digest));
  holders_.emplace(digest, node);
}

}  // namespace gpumend
