// tests/formats/repairs/1.sql was written by the engine and the store of the first release, in the tests' model fabric.
// Its controller stopped with eight nodes and two links in the middle of their repairs.

#include "engine/fabric_rig.h"
#include "platform/file.h"
#include "store/migrations.h"
#include "store/sqlite.h"
#include "store/stored.h"

namespace gpumend {
namespace {

class FromFormatOne : public StoredIn<InAFabric> {
 protected:
  // Puts the rows into a store of format 1, so that each database runs its own migrations on them.
  void load_fixture() const {
    const auto from = must(open_sqlite(":memory:", IfAbsent::create));
    must(from->script(must(read_file(PROJECT_FOLDER "/tests/formats/repairs/1.sql", 10'000'000))));
    const auto to = connect();
    must(migrate(*to, migrations().first(1)));

    std::map<std::string, int> columns;
    must(from->run("SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) WHERE t.type = 'table'", {},
                   [&](const Database::Row& row) {
                     ++columns[std::string(row.text(0))];
                     return Result<>();
                   }));
    for (const auto& [table, count] : columns) {
      std::vector<Database::Value> values(static_cast<std::size_t>(count));
      const std::string insert =
          fmt::format("INSERT INTO {} VALUES ({})", table, join(std::vector<std::string>(values.size(), "?"), ", "));
      must(from->run("SELECT * FROM " + table, {}, [&](const Database::Row& row) {
        int column = 0;
        for (Database::Value& each : values) each = row.value(column++);
        return to->execute(insert, values, {});
      }));
    }
  }

  // Makes the model world what it was when the old controller stopped, and starts the new one in it.
  void upgrade() {
    load_fixture();
    Store store = open();
    EXPECT_EQ(must(store.audit(std::nullopt)).problem, "");
    snapshot = must(store.load());
    for (const NodeRecord& node : snapshot.nodes) machines[node.name.str()].position = node.log.position;
    machines["n4"].boot = 2;
    for (const HistoryEntry& each : must(store.history({.limit = 1000}))) {
      now = each.time;
      std::string_view reason = each.text;
      if (consume(reason, "Cordoned, with the reason '"))
        machines[each.node.value_or(NodeName()).str()].status = {
            .cordoned = true, .reason = std::string(reason.substr(0, reason.size() - 1))};
    }
    for (const char* node : {"n3", "n6"}) run_job(node, 4096, 10h);
    for (const char* node : {"n2", "n8"}) run_job(node);
    disabled = {"leaf1:2", "leaf2:2"};

    settings.policy.breaker.min_nodes = 100;
    settings.policy.limits.fleet.concurrent_repairs = Budget{10};
    settings.policy.approval = {30min, true};
    settings.policy.validation.soak = 30min;
    settings.policy.wait_for_idle.grace = 3h;
    start_from(snapshot);
  }

  [[nodiscard]] const NodeIncident& incident_on(const std::string& node) const {
    return *std::ranges::find(snapshot.nodes, node_named(node), &NodeRecord::name)->incident;
  }

  Snapshot snapshot;
};

INSTANTIATE_TEST_SUITE_P(Both, FromFormatOne, testing::Values("sqlite", "postgres"), name_of_store);

TEST_P(FromFormatOne, EveryIncidentAndHoldComesBackAsItWas) {
  upgrade();
  using enum Stage;
  std::vector<Stage> stages;
  for (int i = 1; i <= 8; ++i) stages.push_back(incident_on(fmt::format("n{}", i)).stage());
  for (const FabricFault& fault : snapshot.fabric.faults) stages.push_back(fault.stage);
  EXPECT_THAT(stages, ElementsAre(repairing, draining, awaiting_approval, validating, ticketed, rejected, held,
                                  draining, ticketed, repairing));

  EXPECT_TRUE(incident_on("n8").repair.value_or(Repair()).approved_by_deadline);
  EXPECT_FALSE(incident_on("n2").repair.value_or(Repair()).approved_by_deadline);
  std::vector<std::string> holds;
  for (const Suspension& each : engine->suspensions(now)) holds.push_back(fmt::format("{} {}", each.kind, each.scope));
  EXPECT_THAT(holds, ElementsAre("exclusion node:n7", "maintenance node:n12"));
  EXPECT_EQ(engine->mutes(now).size(), 1U);
}

TEST_P(FromFormatOne, TheRepairsRunToTheirEndAndNoneIsIssuedTwice) {
  upgrade();
  pass(1min);
  reboot("n1");
  pass(25min);
  for (const auto& [name, machine] : machines)
    EXPECT_THAT(machine.calls, testing::Not(testing::Contains("cordon"))) << name;
  EXPECT_THAT(story(), testing::Not(HasSubstr("Someone else")));
  EXPECT_THAT(changes, IsEmpty());

  for (auto& [name, machine] : machines) machine.status.jobs.clear();
  must(send(event::Resume{SuspensionKind::exclusion, "n7", alice}));
  must(send(event::ChooseRepair{node_named("n6"), Action::reboot, alice}));
  pass(1min);
  for (const std::uint64_t ticket : {1U, 2U, 3U}) done(ticket);
  pass(2h);

  for (const char* node : {"n1", "n4", "n5"}) EXPECT_THAT(calls(node), ElementsAre("uncordon")) << node;
  for (const char* node : {"n2", "n3", "n6", "n7", "n8"})
    EXPECT_THAT(calls(node), ElementsAre("reboot", "uncordon")) << node;
  EXPECT_THAT(changes, testing::UnorderedElementsAre("enable leaf1:2", "enable leaf2:2"));
  EXPECT_EQ(engine->fabric(now).open_faults, 0U);
}

}  // namespace
}  // namespace gpumend
