#include "controller/controller.h"

#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// The wall clock may be stepped while the thread sleeps.
constexpr Duration longest_sleep = 1s;

void log_entry(const HistoryEntry& entry) {
  const std::string text = fmt::format("{}: {}: {}", entry.node ? entry.node->str() : "fleet", entry.kind, entry.text);
  const auto write = entry.kind == HistoryKind::page ? log_warning : log_info;
  write(text, {{"node", entry.node ? std::string_view(entry.node->str()) : ""},
               {"kind", name_of(entry.kind)},
               {"actor", entry.actor},
               {"signature", entry.signature},
               {"action", entry.action ? name_of(*entry.action) : ""}});
}

}  // namespace

Controller::Controller(Setup setup, Config config, Store store)
    : setup_(std::move(setup)),
      settings_(catalog(), setup_.name, std::move(config)),
      config_(settings_.file()),
      store_(std::move(store)),
      lease_(config_.store.shared()),
      engine_(catalog(), {}, {}),
      now_(wall_clock()),
      effects_([this](Event result) { deliver(std::move(result)); },
               [this](EngineQuestion question) {
                 post([question = std::move(question)](Controller& self) -> AfterCommit {
                   return [&self, question](const Result<>& committed) {
                     question(committed ? &self.engine_ : nullptr, self.now_);
                   };
                 });
               },
               lease_),
      outbox_([this](Delivery delivery, SendResult result) {
        post([delivery = std::move(delivery), result = std::move(result)](Controller& self) {
          self.outbox_.release(delivery);
          if (self.health_) self.health_ = self.outbox_.settle(delivery, result, self.store_, self.now_);
          if (const auto page = self.outbox_.page_for(delivery, result, self.now_)) self.record(*page);
          return AfterCommit();
        });
      }),
      listeners_([this](Event event) { deliver(std::move(event)); }) {
  authenticator_.configure(config_.callers, config_.request_rate);
}

void Controller::deliver(Event result) {
  post([result = std::move(result)](Controller& self) {
    std::ignore = self.apply(result);  // there is nobody to tell of a refusal
    return AfterCommit();
  });
}

Controller::~Controller() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  thread_.join();
  effects_.halt();
  listeners_.stop();
  record_clock();
  if (health_) health_ = store_.commit();
  if (health_) lease_.resign(store_, identity());
  save_folder(DataFolder::Urgency::now);
}

Result<std::unique_ptr<Controller>> Controller::start(Setup setup, Config config, Store store) {
  std::unique_ptr<Controller> controller(new Controller(std::move(setup), std::move(config), std::move(store)));
  controller->recover();
  if (!controller->health_ && !controller->other_) return failure(controller->health_);
  controller->publish_status();
  controller->started_ = true;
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
    Duration sleep(milliseconds_until(health_ ? lease_.next_renewal() : next_recovery_, longest_sleep));
    if (const auto wake = engine_.next_wake(); wake && health_) sleep = std::min(sleep, *wake - wall_clock());
    std::vector<Work> batch;
    {
      std::unique_lock lock(mutex_);
      arrived_.wait_for(lock, stop, sleep, [&] { return !waiting_.empty(); });
      batch.swap(waiting_);
    }
    run_batch(batch);
  }
}

void Controller::run_batch(const std::vector<Work>& batch) {
  read_clock();
  // If another controller may have led meanwhile, the state in memory may be stale. Find out before using it.
  if (leader_status_.leads && (!health_ || !lease_.holds())) {
    commit();
    publish_status();
  }
  if (!health_ && !lease_.holds()) step_down();
  if (!health_ && steady_clock() >= next_recovery_) recover();

  std::vector<AfterCommit> answers;
  for (const Work& work : batch) {
    if (AfterCommit answer = work(*this)) answers.push_back(std::move(answer));
  }
  if (const auto wake = engine_.next_wake(); wake && *wake <= now_) std::ignore = apply(event::Tick{});
  commit();
  publish_status();
  for (const AfterCommit& answer : answers) answer(health_);
}

tl::expected<void, Refusal> Controller::apply(const Event& event) {
  if (!health_) return {};  // the caller hears of it after the commit
  auto step = engine_.step(event, now_);
  if (!step) return tl::unexpected(std::move(step.error()));
  health_ = store_.write(*step).and_then([&] { return outbox_.take(event, *step, config_.targets, store_, now_); });
  listeners_.note(event, *step);
  for (const Repair& repair : step->repairs) {
    if (repair.ended) endings_due_.emplace_back(repair.action, repair.state);
  }
  std::ranges::move(step->effects, std::back_inserter(effects_due_));
  std::ranges::move(step->history, std::back_inserter(history_due_));
  return {};
}

void Controller::record(const HistoryEntry& entry) {
  const Step step{.history = {entry}};
  if (health_)
    health_ =
        store_.write(step).and_then([&] { return outbox_.take(event::Tick{}, step, config_.targets, store_, now_); });
  history_due_.push_back(entry);
}

void Controller::save_folder(DataFolder::Urgency urgency) {
  const auto saved = setup_.folder->save(urgency);
  if (std::exchange(folder_works_, saved.has_value()) && !saved) log_error(saved.error().message);
}

void Controller::commit() {
  // The clock is recorded with every write, so that no time in the store is later than the recorded one.
  if (store_.has_writes() || steady_clock() >= std::min(next_clock_record_, lease_.next_renewal())) record_clock();
  if (const Instant began = steady_clock(); health_ && (store_.has_writes() || began >= lease_.next_renewal())) {
    health_ = lease_.commit(store_, identity());
    setup_.metrics->count_commit(steady_clock() - began);
  }
  if (health_) {
    if (const auto& end = store_.written_end()) setup_.folder->note(*end);
    if (tokens_due_) setup_.folder->note(authenticator_.tokens());
    for (const ReplacedCredential& each : credentials_due_) setup_.folder->note(each);
    for (const auto& [action, state] : endings_due_) setup_.metrics->count_repair(action, state);
    for (const HistoryEntry& entry : history_due_) setup_.metrics->count_entry(entry.kind);
    for (Effect& effect : effects_due_) effects_.run(std::move(effect), config_.drivers);
    std::ranges::for_each(history_due_, log_entry);
    listeners_.committed(config_.drivers, engine_, history_due_, now_);
    outbox_.send(config_.targets, store_, now_);
  } else {
    store_.roll_back();
    listeners_.rolled_back();
  }
  save_folder(DataFolder::Urgency::can_wait);
  tokens_due_ = false;
  credentials_due_.clear();
  effects_due_.clear();
  history_due_.clear();
  endings_due_.clear();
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

void Controller::keep(const TokenBook& book) {
  for (const Token& token : book.changed()) {
    if (health_) health_ = store_.write(token);
  }
  if (health_) health_ = store_.write(Step{.history = book.history()});
  if (!health_) return;
  std::ranges::copy(book.history(), std::back_inserter(history_due_));
  authenticator_.set_tokens(book.tokens());
  tokens_due_ = true;
}

void Controller::set_credential(const NodeName& node, const std::string& digest) {
  if (!health_) return;
  health_ = store_.credential(node).and_then([&](const std::string& old) {
    if (!old.empty()) credentials_due_.push_back({node, old, digest});
    return store_.write_credential(node, digest);
  });
  if (health_) authenticator_.set_credential(node, digest);
}

}  // namespace gpumend
