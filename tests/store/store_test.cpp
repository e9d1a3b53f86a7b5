#include "store/store.h"

#include "engine/rig.h"
#include "platform/file.h"
#include "store/migrations.h"

namespace gpumend {
namespace {

class Stored : public Rig {
 protected:
  TempFolder folder;
  std::filesystem::path path = folder / "gpumend.db";
  const Step entry{.history = {{.node = node_named("n1"),
                                .time = now,
                                .text = "'); DROP TABLE history; --",
                                .serial = "42",
                                .signature = "s",
                                .action = Action::reboot}}};
};

TEST_F(Stored, NodesComeBackWholeAtEveryStage) {
  settings.executors[Action::gpu_reset] = 5min;
  start();
  run_job("n1");
  machines["n1"].survives = xid(48);
  log("n1", "[5.000000] " + xid(48) + xid(45, "pid=1, name=a, x", "1a"));
  log("n2", off_bus);
  Store store = must(Store::open(path));
  for (int i = 0; i < 100; ++i) {
    const std::vector<NodeRecord> nodes{*engine->find(node_named("n1")), *engine->find(node_named("n2"))};
    must(store.write({.nodes = nodes}));
    ASSERT_TRUE(must(store.load()).nodes == nodes) << i;
    pass(5s);
  }
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Stored, FormatOneOpensWhole) {
  {
    Sqlite old = must(Sqlite::open(path));
    must(migrate(old, migrations().first(1)));
    must(old.script(R"(INSERT INTO nodes VALUES ('n1', '{"name":"n1","log":{"boot":"b","position":7}}'))"));
    must(old.script("INSERT INTO history VALUES (1, 'n1', 0, 'boot', 'agent', 'Started', '')"));
  }
  Store store = must(Store::open(path));
  EXPECT_EQ(must(store.load()).nodes.at(0).log.position, 7U);
  EXPECT_EQ(must(store.history({})).at(0).text, "Started");
}

TEST_F(Stored, BreakersOrdersAndExperienceComeBackWhole) {
  Step step{
      .fleet = FleetRecord{.breakers = 2,
                           .breaker_closed = now,
                           .suspensions = {{SuspensionKind::exclusion, "node:n1", now, now + 1h, "a", "r"}}},
      .breakers =
          {{1, "fleet", BreakerState::closed},
           {2, "rack:A", BreakerState::open, "c", {node_named("n1")}, now, now, now, now, node_named("n1"), true}},
      .tracks = {{"s",
                  "m",
                  3,
                  {{1, {Action::reboot}, Action::power_cycle, {Action::reboot}}},
                  {{Action::reboot, 0.25}},
                  2,
                  1}},
      .checkpoints = {{"7", now, true}}};
  Store store = must(Store::open(path));
  must(store.write(step));
  const Snapshot loaded = must(store.load());
  EXPECT_TRUE(loaded.fleet == step.fleet);
  EXPECT_TRUE(loaded.breakers == std::vector{step.breakers.back()});
  EXPECT_TRUE(loaded.tracks == step.tracks);
  EXPECT_TRUE(loaded.checkpoints.at(0).local);
}

TEST_F(Stored, WritesLastOnlyOnceCommitted) {
  {
    Store store = must(Store::open(path));
    must(store.write(entry));
    must(store.commit());
    must(store.write(entry));
  }
  const auto entries = must(must(Store::open(path)).history({.serial = "42"}));
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries.front().text, entry.history.front().text);
  EXPECT_EQ(entries.front().signature, "s");
  EXPECT_EQ(entries.front().action, Action::reboot);
}

TEST_F(Stored, HistoryCannotBeChanged) {
  Store store = must(Store::open(path));
  must(store.write(entry));
  must(store.commit());
  Sqlite database = must(Sqlite::open(path));
  EXPECT_THAT(error_of(database.script("DELETE FROM history")), HasSubstr("append-only"));
  EXPECT_THAT(error_of(database.script("UPDATE history SET text = ''")), HasSubstr("append-only"));
}

TEST_F(Stored, ANewerFormatOrAnotherProgramsFileIsRefusedUntouched) {
  must(must(Sqlite::open(path)).script("PRAGMA user_version = 99"));
  const std::string before = must(read_file(path));
  EXPECT_THAT(error_of(Store::open(path)), HasSubstr("its format is 99"));
  EXPECT_EQ(must(read_file(path)), before);
  must(must(Sqlite::open(folder / "other.db")).script("CREATE TABLE t (a)"));
  EXPECT_THAT(error_of(Store::open(folder / "other.db")), HasSubstr("another program"));
}

TEST_F(Stored, MigrationsRunOnceEachAndWholeOrNotAtAll) {
  Sqlite database = must(Sqlite::open(path));
  std::vector<std::string_view> steps{"CREATE TABLE t (a); INSERT INTO t VALUES (1)",
                                      "UPDATE t SET a = a + 1; nonsense"};
  EXPECT_FALSE(migrate(database, steps));
  steps.back() = "UPDATE t SET a = a + 1";
  must(migrate(database, steps));
  must(migrate(database, steps));
  std::vector<std::int64_t> values;
  must(database.run("SELECT a FROM t", {}, [&](const Sqlite::Row& row) {
    values.push_back(row.number(0));
    return Result<>();
  }));
  EXPECT_THAT(values, ElementsAre(2));
}

}  // namespace
}  // namespace gpumend
