#include "store/migrations.h"

#include <array>

#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr int tries_to_begin = 30;

// Ids are given by the writer, so a copy of the rows is a whole copy of the store.
constexpr std::string_view first_tables = R"(
  CREATE TABLE fleet (id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT NOT NULL);
  CREATE TABLE nodes (name TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE health (node TEXT PRIMARY KEY, testable_since INTEGER NOT NULL, tested INTEGER NOT NULL, record BLOB NOT NULL);
  CREATE TABLE inventory (node TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE credentials (node TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE);
  CREATE TABLE tokens (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, record TEXT NOT NULL);

  CREATE TABLE history (
    id INTEGER PRIMARY KEY, node TEXT NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL, actor TEXT NOT NULL,
    text TEXT NOT NULL, serial TEXT NOT NULL, signature TEXT NOT NULL, action TEXT NOT NULL, hash TEXT NOT NULL);
  CREATE INDEX history_by_node ON history (node, id);
  CREATE INDEX history_by_serial ON history (serial, id);
  CREATE TABLE history_end (id INTEGER PRIMARY KEY CHECK (id = 1), entry INTEGER NOT NULL, hash TEXT NOT NULL);

  CREATE TABLE repairs (id INTEGER PRIMARY KEY, node TEXT NOT NULL, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX repairs_by_node ON repairs (node, id);
  CREATE INDEX repairs_by_state ON repairs (state, id);
  CREATE TABLE tickets (id INTEGER PRIMARY KEY, node TEXT NOT NULL, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX tickets_by_node ON tickets (node, id);
  CREATE INDEX tickets_by_state ON tickets (state, id);
  CREATE TABLE breakers (id INTEGER PRIMARY KEY, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX breakers_by_state ON breakers (state, id);
  CREATE TABLE tracks (signature TEXT NOT NULL, model TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (signature, model));
  CREATE TABLE checkpoints (job TEXT PRIMARY KEY, time INTEGER NOT NULL, local INTEGER NOT NULL);
  CREATE INDEX checkpoints_by_time ON checkpoints (time);
  CREATE TABLE faults (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX faults_by_time ON faults (time);
  CREATE TABLE outages (incident INTEGER PRIMARY KEY, ended INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX outages_by_end ON outages (ended);

  CREATE TABLE links (id TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE coverage (name TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE fabric_faults (id INTEGER PRIMARY KEY, node TEXT NOT NULL, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE TABLE fabric_tests (id INTEGER PRIMARY KEY, state TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX fabric_tests_by_state ON fabric_tests (state, id);
  CREATE TABLE sweeps (id INTEGER PRIMARY KEY, test INTEGER NOT NULL, time INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX sweeps_by_test ON sweeps (test, id);
  CREATE INDEX sweeps_by_time ON sweeps (time);
  CREATE TABLE sweep_verdicts (id INTEGER PRIMARY KEY, verdict TEXT NOT NULL, why TEXT NOT NULL);

  CREATE TABLE exhibits (
    id INTEGER PRIMARY KEY, node TEXT NOT NULL, repair INTEGER NOT NULL, time INTEGER NOT NULL, name TEXT NOT NULL,
    bytes INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE INDEX exhibits_by_node ON exhibits (node, id);
  CREATE INDEX exhibits_by_time ON exhibits (time);
  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY, target TEXT NOT NULL, state TEXT NOT NULL, ticket INTEGER NOT NULL, time INTEGER NOT NULL,
    record TEXT NOT NULL);
  CREATE INDEX outbox_by_target ON outbox (target, state, id);
  CREATE INDEX outbox_by_state ON outbox (state, id);
  CREATE INDEX outbox_by_ticket ON outbox (ticket, time);
)";

constexpr Migration clocks_and_settings{.both = R"(
  CREATE TABLE clock (
    id INTEGER PRIMARY KEY CHECK (id = 1), time INTEGER NOT NULL, boot TEXT NOT NULL, uptime INTEGER NOT NULL,
    database_time INTEGER NOT NULL, database_started INTEGER NOT NULL);
  CREATE TABLE restored (id INTEGER PRIMARY KEY CHECK (id = 1), nonce TEXT NOT NULL);
)",
                                        .postgres = R"(
  CREATE TABLE settings (
    id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT NOT NULL, inventory BLOB NOT NULL, last_leader TEXT NOT NULL);
  CREATE TABLE revisions (id INTEGER PRIMARY KEY, digest TEXT NOT NULL);
  CREATE TABLE controllers (name TEXT PRIMARY KEY, revision INTEGER NOT NULL);
)"};

// Suspensions move from a list in the fleet's record to rows of their own. A repair that went ahead because nobody
// answered was known only by the words in its `approved_by`, and now has a flag. Faults of the fabric get their phase
// in the repair workflow.
constexpr Migration one_workflow{.both = R"(
  CREATE TABLE suspensions (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
  UPDATE nodes SET record = replace(record, '"approved_by":"policy, after the approval deadline"',
    '"approved_by":"policy, after the approval deadline","approved_by_deadline":true')
    WHERE record LIKE '%after the approval deadline%';
  UPDATE repairs SET record = replace(record, '"approved_by":"policy, after the approval deadline"',
    '"approved_by":"policy, after the approval deadline","approved_by_deadline":true')
    WHERE record LIKE '%after the approval deadline%';
  UPDATE fabric_faults SET record = replace(record, '"approved_by":"policy, after the approval deadline"',
    '"approved_by":"policy, after the approval deadline","approved_by_deadline":true')
    WHERE record LIKE '%after the approval deadline%';
  UPDATE fabric_faults SET record = '{"stage":"' || CASE
    WHEN state = 'awaiting-technician' THEN 'ticketed'
    WHEN state = 'closed' OR (state = 'validating' AND record LIKE '%"dismissed":true%') THEN 'releasing'
    ELSE state END || '",' || substr(record, 2);
)",
                                 .sqlite = R"(
  INSERT INTO suspensions SELECT key + 1, value FROM fleet, json_each(fleet.record, '$.suspensions');
  UPDATE fleet SET record = json_remove(record, '$.suspensions');
)",
                                 .postgres = R"(
  INSERT INTO suspensions SELECT place, value::text
    FROM fleet, json_array_elements(fleet.record::json -> 'suspensions') WITH ORDINALITY AS listed (value, place);
  UPDATE fleet SET record = (record::jsonb - 'suspensions')::text;
)"};

constexpr auto all_migrations = std::to_array<Migration>({{.both = first_tables,
                                                           .sqlite = R"(
  CREATE TRIGGER history_is_never_changed BEFORE UPDATE ON history
    BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
  CREATE TRIGGER history_is_never_deleted BEFORE DELETE ON history
    BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
)",
                                                           .postgres = R"(
  CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'history is append-only'; END $$;
  CREATE TRIGGER history_is_never_changed BEFORE UPDATE OR DELETE OR TRUNCATE ON history EXECUTE FUNCTION refuse_change();
  CREATE TABLE leader (holder TEXT NOT NULL, url TEXT NOT NULL, pin TEXT NOT NULL, policy TEXT NOT NULL,
    pid INTEGER NOT NULL, expires INTEGER NOT NULL);
  INSERT INTO leader VALUES ('', '', '', '', 0, 0);
)"},
                                                          clocks_and_settings,
                                                          one_workflow});

// Another controller may have done it since the format was last read.
Result<> take_step(Database& database, std::span<const Migration> steps) {
  const auto format = known_format(database, steps);
  if (!format || *format == steps.size()) return format.map(discard);
  const Migration& step = steps[*format];
  return database.script(fmt::format("{};{}", step.both, database.shared() ? step.postgres : step.sqlite))
      .and_then([&] { return database.set_format(*format + 1); });
}

}  // namespace

std::span<const Migration> migrations() { return all_migrations; }

Result<std::size_t> known_format(Database& database, std::span<const Migration> steps) {
  auto format = database.format();
  if (!format || *format <= steps.size()) return format;
  return fail("{}: its format is {}, and this gpumend knows formats up to {}; run the newer gpumend that wrote it",
              database.name(), *format, steps.size());
}

Result<> migrate(Database& database, std::span<const Migration> steps) {
  for (int tries = 0;;) {
    const auto format = known_format(database, steps);
    if (!format || *format == steps.size()) return format.map(discard);
    const auto begun = database.begin(Database::Purpose::migrate);
    auto done = begun.and_then([&] { return take_step(database, steps); }).and_then([&] { return database.commit(); });
    if (done) continue;
    database.roll_back();
    if (begun || !database.shared() || ++tries == tries_to_begin) return done;
    sleep_for(100ms, {});
  }
}

}  // namespace gpumend
