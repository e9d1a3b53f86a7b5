#include "controller/config/settings_chooser.h"

#include <utility>

#include "controller/config/shared_settings.h"

namespace gpumend {

bool file_wins(const SettingsStanding& standing, Occasion occasion) {
  if (standing.in_force.empty() || occasion == Occasion::forced_reload) return true;
  // If the file was never brought up to date and its settings were in force once, someone forgot to edit it.
  if (occasion == Occasion::reload) return standing.up_to_date || !standing.was_in_force;
  // A file that was up to date and now differs has been edited. But a failover does not bring back old settings.
  return standing.up_to_date && (standing.led_last || !standing.was_in_force);
}

SettingsChooser::SettingsChooser(const Catalog& catalog, std::string name, Config file)
    : catalog_(&catalog), name_(std::move(name)) {
  set_file(std::move(file));
}

void SettingsChooser::set_file(Config file) {
  file_ = std::move(file);
  if (file_.store.shared()) file_digest_ = digest_of(shared_settings_of(file_));
}

Result<SettingsChooser::Choice> SettingsChooser::choose(const Config& file, Occasion occasion, Store& store) {
  Choice choice{file};
  if (file.store.shared()) {
    const StoredSettings own = shared_settings_of(file);
    const std::string own_digest = digest_of(own);
    const auto standing = store.standing(name_, own_digest);
    if (!standing) return failure(standing);
    choice.before = *standing;
    Result<> done;
    if (standing->in_force != own_digest) {
      const auto in_force = store.settings();
      if (!in_force) return failure(in_force);
      if (!standing->in_force.empty()) choice.differences = differences(own, *in_force);
      choice.file_won = file_wins(*standing, occasion);
      done = choice.file_won ? store.write_settings(own, own_digest) : impose(*in_force, *catalog_, choice.config);
    }
    if (done) done = store.write_up_to_date(name_, own_digest);
    if (done) done = store.write_last_leader(name_);
    if (!done) return failure(done);
    in_force_digest_ = choice.file_won ? own_digest : standing->in_force;
  }
  if (choice.config.has_inventory_file) return choice;
  return store.inventory().map([&](Inventory rows) {
    choice.config.settings.inventory = std::make_shared<const Inventory>(std::move(rows));
    return std::move(choice);
  });
}

Result<> SettingsChooser::follow(Store& store, const std::function<void()>& reread_file) {
  const auto standing = store.standing(name_, file_digest_);
  if (!standing) return failure(standing);
  const bool changed = std::exchange(in_force_digest_, standing->in_force) != standing->in_force;
  if (changed && in_force_digest_ != file_digest_) reread_file();
  if (in_force_digest_ != file_digest_ || standing->up_to_date) return {};
  return store.write_up_to_date(name_, file_digest_).and_then([&] { return store.commit(); });
}

}  // namespace gpumend
