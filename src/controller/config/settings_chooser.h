#pragma once

#include <functional>

#include "controller/config/config.h"

namespace gpumend {

enum class Occasion : std::uint8_t { coming_to_lead, reload, forced_reload };

// Whether a file that differs from the settings in force replaces them.
[[nodiscard]] bool file_wins(const SettingsStanding& standing, Occasion occasion);

// Holds this controller's file, and chooses between its settings and those that are in force in a shared store. With
// SQLite the file always wins.
class SettingsChooser {
 public:
  struct Choice {
    Config config;
    SettingsStanding before;
    std::string differences;  // between the file and what was in force; empty if there are none
    bool file_won = true;
  };

  // `catalog` must outlive it. `name` is the controller's, and lasts across restarts.
  SettingsChooser(const Catalog& catalog, std::string name, Config file);

  [[nodiscard]] const Config& file() const { return file_; }
  void set_file(Config file);
  [[nodiscard]] bool file_differs() const { return !in_force_digest_.empty() && in_force_digest_ != file_digest_; }

  // For the leader. It writes the outcome to the store, but does not commit.
  [[nodiscard]] Result<Choice> choose(const Config& file, Occasion occasion, Store& store);
  // For a standby, which never receives `gpumend reload`. It calls `reread_file` when the leader has put other settings
  // in force, and records in the store when the file matches them.
  [[nodiscard]] Result<> follow(Store& store, const std::function<void()>& reread_file);

 private:
  const Catalog* catalog_;
  std::string name_;
  Config file_;
  // These two are empty unless the store is shared.
  std::string file_digest_;
  std::string in_force_digest_;
};

}  // namespace gpumend
