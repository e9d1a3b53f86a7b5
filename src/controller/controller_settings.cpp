// The part of the loop that puts a configuration in force: on a reload, and on coming to lead.

#include "controller/controller.h"
#include "platform/log.h"

namespace gpumend {

void Controller::set_config(Config config) {
  config_ = std::move(config);
  authenticator_.configure(config_.callers, config_.request_rate);
}

void Controller::configure(const event::Actor& by) {
  listeners_.restart_at_next_commit();
  outbox_.hurry(config_.targets, store_);
  std::ignore = apply(event::Configure{std::make_shared<const Settings>(config_.settings), by});
}

void Controller::choose_settings_on_leading() {
  if (!health_) return;
  auto choice = settings_.choose(settings_.file(), Occasion::coming_to_lead, store_);
  health_ = choice.map(discard);
  if (!choice) return;
  set_config(std::move(choice->config));
  const bool only_recovers = started_ && choice->before.led_last;
  if (choice->differences.empty() || (only_recovers && !choice->file_won)) return;
  // A person is paged for an edit that takes effect at a failover, because nobody chose that moment.
  const bool expected = choice->file_won && choice->before.led_last;
  const std::string text =
      choice->file_won
          ? fmt::format("The controller {} leads, and has put its edited file in force, with changes to: {}",
                        setup_.name, choice->differences)
          : fmt::format(
                "The controller {} leads with the settings that were in force, and not those of its file, which "
                "differ in: {}. Bring that file up to date, and run 'gpumend reload'",
                setup_.name, choice->differences);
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
  if (fixed(*file) != fixed(settings_.file()))
    return refused("'listen', 'tls', 'advertise', 'data' and 'store' change only with a restart");
  TokenBook book(authenticator_.tokens(), actor, now_);
  // A standby takes the file as it is, and chooses when it comes to lead.
  Result<SettingsChooser::Choice> choice = SettingsChooser::Choice{*file};
  if (health_) {
    if (const auto taken = book.take_files(file->data); !taken) return refused(taken.error().message);
    choice = settings_.choose(*file, force ? Occasion::forced_reload : Occasion::reload, store_);
    health_ = choice.map(discard);
    if (!choice) return refused(choice.error().message);
  }
  settings_.set_file(std::move(*file));
  set_config(std::move(choice->config));
  set_log_format(config_.log_format);
  log_warnings(config_);
  const std::string text =
      fmt::format("Reloaded the configuration{}; the mode is {}",
                  choice->file_won ? "" : ", except for its outdated settings", config_.settings.policy.mode);
  if (health_) {
    keep(book);
    configure({actor, text});
  } else {
    log_info(text);
  }
  if (choice->file_won) return {};
  return fail(
      "the file of the leader, {}, has settings that have been replaced since, in: {}. Those in force stay, and the "
      "rest was reloaded. Bring that file up to date, or go back to its settings with 'gpumend reload --force'",
      setup_.name, choice->differences);
}

void Controller::reread_file() {
  if (const auto reloaded = reload("gpumend"); !reloaded) log_error(reloaded.error().message);
}

}  // namespace gpumend
