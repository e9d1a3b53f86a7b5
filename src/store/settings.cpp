// The settings in force among controllers that share a PostgreSQL. Each change is a revision, of which only the digest
// is kept. None of this is in a backup, whose settings would be older than any controller's file.

#include "store/rows.h"

namespace gpumend {

Result<SettingsStanding> Store::standing(const std::string& controller, const std::string& digest) {
  SettingsStanding found;
  const auto take = [&](const Database::Row& row) {
    found = {std::string(row.text(0)), row.number(1) != 0, row.number(2) != 0, row.number(3) != 0};
    return Result<>();
  };
  return database_
      ->run(
          "SELECT digest, EXISTS (SELECT FROM controllers WHERE name = ?1 AND revision = latest.id), "
          "EXISTS (SELECT FROM settings WHERE last_leader = ?1), EXISTS (SELECT FROM revisions WHERE digest = ?2) "
          "FROM revisions latest ORDER BY id DESC LIMIT 1",
          {controller, digest}, take)
      .map([&] { return found; });
}

Result<StoredSettings> Store::settings() {
  StoredSettings found;
  const auto take = [&](const Database::Row& row) {
    found = {std::string(row.text(0)), std::string(row.text(1))};
    return Result<>();
  };
  return database_->run("SELECT record, inventory FROM settings", {}, take).map([&] { return std::move(found); });
}

Result<> Store::write_settings(const StoredSettings& settings, const std::string& digest) {
  return begin()
      .and_then([&] {
        return database_->put("settings", "id", "record, inventory, last_leader",
                              {1, settings.record, Database::Bytes{settings.inventory}, ""});
      })
      .and_then([&] {
        return database_->run(fmt::format("INSERT INTO revisions VALUES ({}, ?)", next_id("revisions")), {digest});
      });
}

Result<> Store::write_last_leader(const std::string& controller) {
  return begin().and_then([&] { return database_->run("UPDATE settings SET last_leader = ?", {controller}); });
}

Result<> Store::write_up_to_date(const std::string& controller, const std::string& digest) {
  return begin().and_then([&] {
    return database_->run(
        "INSERT INTO controllers SELECT ?1, id FROM revisions WHERE digest = ?2 AND id = (SELECT max(id) FROM "
        "revisions) "
        "ON CONFLICT (name) DO UPDATE SET revision = excluded.revision",
        {controller, digest});
  });
}

}  // namespace gpumend
