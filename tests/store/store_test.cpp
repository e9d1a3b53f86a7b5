#include "store/store.h"

#include "platform/file.h"
#include "store/migrations.h"
#include "store/stored.h"

namespace gpumend {
namespace {

INSTANTIATE_TEST_SUITE_P(Both, Stored, testing::Values("sqlite", "postgres"), name_of_store);

TEST_P(Stored, NodesComeBackWholeAtEveryStage) {
  settings.executors[Action::gpu_reset] = 5min;
  start();
  run_job("n1");
  machines["n1"].survives = xid(48);
  log("n1", "[5.000000] " + xid(48) + xid(45, "pid=1, name=a, x", "1a"));
  log("n2", off_bus);
  Store store = open();
  for (int i = 0; i < 100; ++i) {
    const std::vector<NodeRecord> nodes{*engine->find(node_named("n1")), *engine->find(node_named("n2"))};
    must(store.write({.nodes = nodes}));
    ASSERT_TRUE(std::ranges::is_permutation(must(store.load()).nodes, nodes)) << i;
    pass(5s);
  }
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_P(Stored, BreakersOrdersAndExperienceComeBackWhole) {
  Step step{
      .fleet = FleetRecord{.breakers = 2, .breaker_closed = now},
      .suspensions = {{3, {SuspensionKind::exclusion, "node:n1", now, now + 1h, "a", "r"}},
                      {4, {SuspensionKind::pause, "fleet", now}}},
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
  Store store = open();
  must(store.write(step));
  must(store.write({.suspensions_dropped = {4}}));
  const Snapshot loaded = must(store.load());
  EXPECT_TRUE(loaded.fleet == step.fleet);
  ASSERT_EQ(loaded.suspensions.size(), 1U);
  EXPECT_TRUE(loaded.suspensions[0].id == 3 && loaded.suspensions[0].suspension == step.suspensions[0].suspension);
  EXPECT_TRUE(loaded.breakers == std::vector{step.breakers.back()});
  EXPECT_TRUE(loaded.tracks == step.tracks);
  EXPECT_TRUE(loaded.checkpoints.at(0).local);
}

TEST_P(Stored, WritesLastOnlyOnceCommitted) {
  {
    Store store = open();
    must(store.write(entry));
    must(store.commit());
    must(store.write(entry));
  }
  const auto entries = must(open().history({.serial = "42"}));
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries.front().text, entry.history.front().text);
  EXPECT_EQ(entries.front().signature, "s");
  EXPECT_EQ(entries.front().action, Action::reboot);
}

TEST_P(Stored, PagesAndFiltersAgree) {
  Store store = open();
  for (std::uint64_t id = 1; id <= 5; ++id) {
    const Repair repair{
        .id = id, .node = node_named(id % 2 == 0 ? "even" : "odd"), .state = RepairState::awaiting_approval};
    must(store.write({.repairs = {repair}}));
  }
  must(store.write({.repairs = {{.id = 3, .node = node_named("odd"), .state = RepairState::failed}}}));
  const auto ids = [&](const Query& query) {
    std::vector<std::uint64_t> found;
    for (const Repair& each : must(store.repairs(query))) found.push_back(each.id);
    return found;
  };
  EXPECT_THAT(ids({.after = 1, .limit = 2}), ElementsAre(2, 3));
  EXPECT_THAT(ids({.node = "odd", .state = "awaiting-approval"}), ElementsAre(1, 5));
  EXPECT_THAT(ids({.after = 4, .newest_first = true}), ElementsAre(3, 2, 1));
  EXPECT_THAT(ids({.limit = 1, .newest_first = true}), ElementsAre(5));
  EXPECT_THAT(ids({.node = std::string("a\0\xff", 3)}), IsEmpty());
  EXPECT_EQ(must(store.count_open()).approvals, 4);
}

TEST_P(Stored, AMessageKeepsItsIdAndItsTurn) {
  Store store = open();
  for (const char* text : {"first", "second"}) must(store.write(Delivery{.target = "t", .time = now, .text = text}));
  Delivery next = must(store.next_delivery("t")).value_or(Delivery());
  EXPECT_EQ(next.text, "first");
  next.state = DeliveryState::sent;
  must(store.write(next));
  EXPECT_EQ(must(store.next_delivery("t")).value_or(Delivery()).id, 2U);
  EXPECT_FALSE(must(store.next_delivery("other")));
}

TEST_P(Stored, HealthComesBackWhole) {
  const HealthRecord record{.node = node_named("n1"), .checks = {{.name = "a", .detail = std::string("\0\xff", 2)}}};
  Store store = open();
  must(store.write({.health = {PackedHealth::of(record)}}));
  EXPECT_TRUE(must(store.load()).health.at(0).unpack().checks == record.checks);
}

TEST_P(Stored, HistoryCannotBeChanged) {
  write_entries(1);
  EXPECT_THAT(error_of(connect()->script("DELETE FROM history")), HasSubstr("append-only"));
  EXPECT_THAT(error_of(connect()->script("UPDATE history SET text = ''")), HasSubstr("append-only"));
}

TEST_P(Stored, AnAuditFindsWhatWasChangedOrRemoved) {
  write_entries(2);
  {
    Store store = open();
    must(store.write(entry));
    store.roll_back();
    must(store.write({.history = {{.time = now, .text = std::string("not text: \0\xff", 12)}}}));
    must(store.commit());
  }
  write_entries(2);
  const Audit sound = must(open().audit(std::nullopt));
  EXPECT_EQ(sound.problem, "");
  EXPECT_EQ(sound.end.entry, 5U);
  must(connect()->script(address.shared()
                             ? "DROP TRIGGER history_is_never_changed ON history"
                             : "DROP TRIGGER history_is_never_changed; DROP TRIGGER history_is_never_deleted"));
  const auto problem_after = [&](const std::string& sql, const std::optional<HistoryEnd>& anchor = std::nullopt) {
    must(connect()->script(sql));
    return must(open().audit(anchor)).problem;
  };
  EXPECT_EQ(problem_after("DELETE FROM history WHERE id = 5"), "the entries from 5 on are missing");
  const std::string cover_up = "UPDATE history_end SET entry = 4, hash = (SELECT hash FROM history WHERE id = 4)";
  EXPECT_EQ(problem_after(cover_up), "");
  EXPECT_EQ(problem_after(cover_up, sound.end), "the entries from 5 on are missing");
  write_entries(1);
  EXPECT_THAT(problem_after(cover_up, HistoryEnd{4, sound.end.hash}), HasSubstr("the anchor's hash"));
  EXPECT_EQ(problem_after("UPDATE history SET actor = 'someone' WHERE id = 3"), "entry 3 was changed");
  EXPECT_EQ(problem_after("DELETE FROM history WHERE id = 2"), "entry 2 is missing");
}

TEST_P(Stored, ABackupHoldsWhatWasCommittedAndGoesOnlyIntoAnEmptyStore) {
  const StoreAddress source{folder / "source.db"};
  Store busy = must(Store::open(source));
  must(busy.write(entry));
  must(busy.write_credential(node_named("n1"), "digest"));
  must(busy.commit());
  must(busy.write(entry));
  const Audit first = must(Store::back_up(source, folder / "first"));
  EXPECT_EQ(first.end.entry, 1U);
  EXPECT_THAT(error_of(Store::back_up(source, folder / "first")), HasSubstr("exists already"));

  must(must(Store::restore(folder / "first", address)).commit());
  EXPECT_THAT(error_of(Store::restore(folder / "first", address)), HasSubstr("is not empty"));
  EXPECT_EQ(must(open().credentials()).at(0).second, "digest");
  EXPECT_TRUE(must(Store::back_up(address, folder / "second")).end == first.end);
}

TEST_P(Stored, ANewerFormatIsRefusedUntouched) {
  must(connect()->set_format(99));
  const auto before = read_file(address.file).value_or("");
  EXPECT_THAT(error_of(Store::open(address)), HasSubstr("its format is 99"));
  EXPECT_THAT(error_of(Store::back_up(address, folder / "backup")), HasSubstr("its format is 99"));
  EXPECT_EQ(must(connect()->format()), 99U);
  EXPECT_EQ(read_file(address.file).value_or(""), before);
}

TEST_P(Stored, AnotherProgramsDatabaseIsRefused) {
  must(connect()->script("CREATE TABLE t (a INTEGER)"));
  EXPECT_THAT(error_of(Store::open(address)), HasSubstr("another program"));
}

TEST_P(Stored, MigrationsRunOnceEachAndWholeOrNotAtAll) {
  std::vector<Migration> steps{{"CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1)"},
                               {"UPDATE t SET a = a + 1; nonsense"}};
  EXPECT_FALSE(migrate(*connect(), steps));
  steps.back().both = "UPDATE t SET a = a + 1";
  must(migrate(*connect(), steps));
  must(migrate(*connect(), steps));
  EXPECT_EQ(must(connect()->number("SELECT a FROM t")), 2);
}

class Shared : public Stored {};
INSTANTIATE_TEST_SUITE_P(Only, Shared, testing::Values("postgres"), name_of_store);

TEST_P(Shared, ALeaseIsTakenOnlyOnceItHasEndedAndThatFencesItsOldHolder) {
  const Leader old_leader{"old", "http://old"};
  const Leader heir{"new", "http://new"};
  Store first = open();
  Store second = open();
  ASSERT_TRUE(must(first.take_lease(old_leader, 1h, 0)));
  EXPECT_FALSE(must(second.take_lease(heir, 1h, 0)));
  EXPECT_TRUE(must(second.lease()).leader == old_leader);

  must(first.renew_lease(old_leader, Duration{}));
  must(first.commit());
  must(first.write(entry));
  must(first.renew_lease(old_leader, 1h));  // and here it stalls
  while (!must(second.take_lease(heir, 1h, 0))) {
  }
  EXPECT_FALSE(first.commit());
  EXPECT_THAT(must(second.history({})), IsEmpty());
  EXPECT_THAT(error_of(open().renew_lease(old_leader, 1h)), HasSubstr("does not hold the lease"));
}

}  // namespace
}  // namespace gpumend
