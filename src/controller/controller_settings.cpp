// Which settings are in force: the file's, or with several controllers those in the store.

#include "controller/controller.h"
#include "platform/log.h"

namespace gpumend {

void Controller::take_file(Config file) {
  file_ = std::move(file);
  if (file_.store.shared()) file_settings_ = digest_of(shared_settings_of(file_));
}

void Controller::take_config(Config config) {
  config_ = std::move(config);
  authenticator_.configure(config_.callers, config_.request_rate);
}

void Controller::configure(const event::Actor& by) {
  mirror_is_stale_ = true;
  outbox_.hurry(config_.targets, store_);
  std::ignore = apply(event::Configure{std::make_shared<const Settings>(config_.settings), by});
}

Result<Controller::Settled> Controller::settle(const Config& file, Occasion occasion) {
  Settled settled{file};
  if (file.store.shared()) {
    const StoredSettings own = shared_settings_of(file);
    const std::string own_digest = digest_of(own);
    const auto standing = store_.standing(setup_.name, own_digest);
    if (!standing) return failure(standing);
    settled.before = *standing;
    Result<> done;
    if (standing->in_force != own_digest) {
      const auto in_force = store_.settings();
      if (!in_force) return failure(in_force);
      if (!standing->in_force.empty()) settled.differences = differences(own, *in_force);
      settled.file_won = file_wins(*standing, occasion);
      done = settled.file_won ? store_.write_settings(own, own_digest) : impose(*in_force, catalog(), settled.config);
    }
    if (done) done = store_.write_up_to_date(setup_.name, own_digest);
    if (done) done = store_.write_last_leader(setup_.name);
    if (!done) return failure(done);
    settings_in_force_ = settled.file_won ? own_digest : standing->in_force;
  }
  if (settled.config.has_inventory_file) return settled;
  return store_.inventory().map([&](Inventory rows) {
    settled.config.settings.inventory = std::make_shared<const Inventory>(std::move(rows));
    return std::move(settled);
  });
}

void Controller::settle_on_leading() {
  if (!health_) return;
  auto settled = settle(file_, Occasion::coming_to_lead);
  health_ = settled.map(discard);
  if (!settled) return;
  take_config(std::move(settled->config));
  const bool only_recovers = started_ && settled->before.led_last;
  if (settled->differences.empty() || (only_recovers && !settled->file_won)) return;
  // An edit that takes effect at a failover does so at a moment that nobody chose.
  const bool expected = settled->file_won && settled->before.led_last;
  const std::string text =
      settled->file_won
          ? fmt::format("The controller {} leads, and has put its edited file in force, with changes to: {}",
                        setup_.name, settled->differences)
          : fmt::format(
                "The controller {} leads with the settings that were in force, and not those of its file, which "
                "differ in: {}. Bring that file up to date, and run 'gpumend reload'",
                setup_.name, settled->differences);
  record({.time = now_,
          .kind = expected ? HistoryKind::configuration : HistoryKind::page,
          .actor = "gpumend",
          .text = fmt::format("{}. The mode is {}", text, config_.settings.policy.mode)});
}

Result<> Controller::reload(const std::string& actor, bool force) {
  const auto refused = [](std::string_view why) { return fail("{}. The old configuration stays", why); };
  auto file = setup_.reread();
  if (!file) return refused(file.error().message);
  const auto fixed = [](const Config& of) {
    return std::tie(of.address, of.port, of.tls, of.advertise, of.data, of.store);
  };
  if (fixed(*file) != fixed(file_))
    return refused("'listen', 'tls', 'advertise', 'data' and 'store' change only with a restart");
  TokenBook book(authenticator_.tokens(), actor, now_);
  Result<Settled> settled = Settled{*file};  // one that does not lead settles when it comes to
  if (health_) {
    if (const auto taken = book.take_files(file->data); !taken) return refused(taken.error().message);
    settled = settle(*file, force ? Occasion::forced_reload : Occasion::reload);
    health_ = settled.map(discard);
    if (!settled) return refused(settled.error().message);
  }
  take_file(std::move(*file));
  take_config(std::move(settled->config));
  set_log_format(config_.log_format);
  log_warnings(config_);
  const std::string text =
      fmt::format("Reloaded the configuration{}; the mode is {}",
                  settled->file_won ? "" : ", except for its outdated settings", config_.settings.policy.mode);
  if (health_) {
    keep(book);
    configure({actor, text});
  } else {
    log_info(text);
  }
  if (settled->file_won) return {};
  return fail(
      "the file of the leader, {}, has settings that have been replaced since, in: {}. Those in force stay, and the "
      "rest "
      "was reloaded. Bring that file up to date, or go back to its settings with 'gpumend reload --force'",
      setup_.name, settled->differences);
}

Result<> Controller::follow_settings() {
  const auto standing = store_.standing(setup_.name, file_settings_);
  if (!standing) return failure(standing);
  const bool changed = std::exchange(settings_in_force_, standing->in_force) != standing->in_force;
  if (started_ && changed && settings_in_force_ != file_settings_) catch_up();
  if (settings_in_force_ != file_settings_ || standing->up_to_date) return {};
  return store_.write_up_to_date(setup_.name, file_settings_).and_then([&] { return store_.commit(); });
}

void Controller::catch_up() {
  if (const auto reloaded = reload("gpumend"); !reloaded) log_error(reloaded.error().message);
}

}  // namespace gpumend
