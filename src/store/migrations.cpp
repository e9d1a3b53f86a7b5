#include "store/migrations.h"

#include <array>

namespace gpumend {
namespace {

constexpr std::int64_t application_id = 0x67706d64;  // "gpmd"

constexpr auto all = std::to_array<std::string_view>({R"(
  CREATE TABLE fleet (id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT NOT NULL);
  CREATE TABLE nodes (name TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE credentials (node TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE);
  CREATE TABLE repairs (id INTEGER PRIMARY KEY, node TEXT NOT NULL, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX repairs_by_node ON repairs (node);
  CREATE INDEX repairs_by_state ON repairs (state);
  CREATE TABLE tickets (id INTEGER PRIMARY KEY, node TEXT NOT NULL, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX tickets_by_node ON tickets (node);
  CREATE INDEX tickets_by_state ON tickets (state);
  CREATE TABLE history (
    id INTEGER PRIMARY KEY, node TEXT NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL,
    actor TEXT NOT NULL, text TEXT NOT NULL, serial TEXT NOT NULL);
  CREATE INDEX history_by_node ON history (node);
  CREATE INDEX history_by_serial ON history (serial);
  CREATE TRIGGER history_is_never_changed BEFORE UPDATE ON history
    BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
  CREATE TRIGGER history_is_never_deleted BEFORE DELETE ON history
    BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
)",
                                                      R"(
  CREATE TABLE breakers (id INTEGER PRIMARY KEY, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX breakers_by_state ON breakers (state);
  CREATE TABLE tracks (signature TEXT NOT NULL, model TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (signature, model));
  CREATE TABLE checkpoints (job TEXT PRIMARY KEY, time INTEGER NOT NULL, local INTEGER NOT NULL);
  CREATE INDEX checkpoints_by_time ON checkpoints (time);
  CREATE TABLE faults (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX faults_by_time ON faults (time);
  CREATE TABLE inventory (node TEXT PRIMARY KEY, record TEXT NOT NULL);
)",
                                                      R"(
  CREATE TABLE health (node TEXT PRIMARY KEY, record TEXT NOT NULL);
)",
                                                      R"(
  CREATE TABLE links (id TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE coverage (name TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE fabric_faults (id INTEGER PRIMARY KEY, node TEXT NOT NULL, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE TABLE fabric_tests (id INTEGER PRIMARY KEY, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX fabric_tests_by_state ON fabric_tests (state);
  CREATE TABLE sweeps (id INTEGER PRIMARY KEY, test INTEGER NOT NULL, time INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX sweeps_by_test ON sweeps (test);
  CREATE INDEX sweeps_by_time ON sweeps (time);
  CREATE TABLE sweep_verdicts (id INTEGER PRIMARY KEY, verdict TEXT NOT NULL, why TEXT NOT NULL);
)",
                                                      R"(
  CREATE TABLE exhibits (
    id INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT NOT NULL, repair INTEGER NOT NULL, time INTEGER NOT NULL,
    name TEXT NOT NULL, bytes INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE INDEX exhibits_by_node ON exhibits (node);
  CREATE INDEX exhibits_by_time ON exhibits (time);
  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, target TEXT NOT NULL, state TEXT NOT NULL, ticket INTEGER NOT NULL,
    time INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX outbox_by_target ON outbox (target, state);
  CREATE INDEX outbox_by_ticket ON outbox (ticket, time);
)",
                                                      R"(
  ALTER TABLE history ADD COLUMN signature TEXT NOT NULL DEFAULT '';
  ALTER TABLE history ADD COLUMN action TEXT NOT NULL DEFAULT '';
)",
                                                      R"(
  CREATE TABLE outages (incident INTEGER PRIMARY KEY, ended INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX outages_by_end ON outages (ended);
)"});

}  // namespace

std::span<const std::string_view> migrations() { return all; }

Result<> migrate(Sqlite& database, std::span<const std::string_view> steps) {
  std::size_t format = 0;
  const auto known = database.run(
      "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_user_version, pragma_application_id",
      {}, [&](const Sqlite::Row& row) -> Result<> {
        format = static_cast<std::size_t>(row.number(0));
        if (row.number(1) != application_id && row.number(2) > 0) return fail("this is another program's database");
        if (format <= steps.size()) return {};
        return fail("its format is {}, and this gpumend knows formats up to {}; run the newer gpumend that wrote it",
                    format, steps.size());
      });
  if (!known) return failure(known);
  for (; format < steps.size(); ++format) {
    auto done =
        database.script(fmt::format("BEGIN IMMEDIATE; {}; PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                    steps[format], application_id, format + 1));
    if (!done) {
      std::ignore = database.script("ROLLBACK");
      return done;
    }
  }
  return {};
}

}  // namespace gpumend
