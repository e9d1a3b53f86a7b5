#include "engine/repair/workflow.h"

#include "engine/rig.h"
#include "platform/file.h"

namespace gpumend {
namespace {

// A target that does at once whatever it is asked, and writes down what that was. It has no node and no link behind it.
class Puppet final : public IncidentEditor, public RepairTarget, public TargetView {
 public:
  Puppet(Outputs& outputs, const Policy& policy) : IncidentEditor(outputs, policy), out_(outputs), policy_{&policy} {
    begin_in(phase::Planning{});
  }

  Incident incident;
  std::vector<Action> ladder{Action::reboot, Action::ticket};
  std::vector<Job> jobs;
  bool cured = true;
  std::vector<std::string> calls;

  Incident& edit() override { return incident; }
  HistoryEntry& log(HistoryKind kind, std::string text, std::string_view actor) override {
    return out_.log(kind, std::move(text), actor);
  }
  void count_as_action(HistoryEntry&, Action) const override {}

  [[nodiscard]] Footprint footprint(Intent) const override { return {.devices = scopes_, .policies = {&policy_, 1}}; }
  [[nodiscard]] std::optional<Blocker> veto(Intent) const override { return std::nullopt; }
  [[nodiscard]] std::optional<Blocker> delay(Intent) const override { return std::nullopt; }

  [[nodiscard]] const TargetView& view() const override { return *this; }
  [[nodiscard]] std::string_view noun() const override { return "puppet"; }
  Action next_rung() override { return ladder.front(); }
  [[nodiscard]] std::string reason_to_validate() const override { return ""; }
  std::string reason_to_drop(Action) override { return ""; }
  [[nodiscard]] Repair draft_repair() const override { return {}; }
  [[nodiscard]] std::string describe_choice(Action) const override { return ""; }
  [[nodiscard]] bool knows_the_stakes() const override { return true; }
  [[nodiscard]] Stakes stakes(Action action) const override {
    return {{.signature = "gpu-off-bus", .action = action, .interrupted = jobs}, {policy_}, true};
  }
  void refresh_by(Time) override {}
  bool isolate() override { return true; }
  bool clear() override { return true; }
  phase::Repairing prepare_action() override { return {}; }
  [[nodiscard]] std::string describe_action() const override { return ""; }
  void send_action() override { calls.emplace_back(name_of(repair().action)); }
  ActionResult watch_action() override { return {ActionResult::Kind::ran}; }
  std::string prepare_test() override { return ""; }
  ValidationResult start_validation(const std::string&, std::string_view) override { return {}; }
  ValidationResult validate() override {
    return cured ? ValidationResult::passed("") : ValidationResult::failed("it is back");
  }
  void validation_failed(const std::string&) override { ladder.erase(ladder.begin()); }
  void validation_passed() override {}
  bool take_up_next_fault() override { return false; }
  void release() override { calls.emplace_back("release"); }
  void write_ticket(Ticket&, bool) override { calls.emplace_back("ticket"); }
  void ticket_opened() override {}
  std::optional<Clearance> tend_ticket(bool) override { return std::nullopt; }
  void ticket_done() override {}

 private:
  void moved(Stage) override {}
  void learn(bool) override {}
  void repair_ended(const Repair&) override {}
  void ticket_ended(Ticket&) override {}
  void ticket_dropped(const Ticket&) override {}

  Outputs& out_;
  PolicyInForce policy_;
  std::vector<std::string> scopes_{"rack:A"};
};

class WorkflowAlone : public testing::Test {
 protected:
  // Fresh facts arrive this many times.
  void turn(int times = 1) {
    for (int i = 0; i < times; ++i) {
      workflow.plan();
      workflow.advance();
    }
  }

  Time now = Time(1000h);
  Policy policy{.mode = Mode::automatic};
  Holds holds;
  Budgets budgets;
  Breakers breakers{{}, 0};
  TrackRecord track_record{{}};
  Step step;
  FleetRecord counters;
  std::uint64_t calls = 0;
  FollowUps follow_ups;
  Outputs outputs{step, counters, calls, follow_ups, now};
  Puppet puppet{outputs, policy};
  Workflow workflow{puppet, puppet, {holds, budgets, breakers, policy, true, now}, track_record, outputs};
  const event::Actor alice{"alice", ""};
};

TEST_F(WorkflowAlone, TakesAnyTargetFromPlanningToItsRelease) {
  turn(4);
  EXPECT_THAT(puppet.calls, ElementsAre("reboot", "release"));
  EXPECT_EQ(step.repairs.back().state, RepairState::succeeded);
}

TEST_F(WorkflowAlone, ClimbsToATicketThatSaysWhatFailed) {
  puppet.cured = false;
  turn(5);
  EXPECT_THAT(puppet.calls, ElementsAre("reboot", "ticket"));
  EXPECT_THAT(step.tickets.back().evidence, ElementsAre("The last try failed: it is back"));
}

TEST_F(WorkflowAlone, ProposesNothingUnderAHold) {
  must(holds.suspend({SuspensionKind::maintenance, "rack:A", now, now + 1h}, {}, now));
  turn(3);
  EXPECT_TRUE(puppet.incident.in<phase::Held>());
  EXPECT_THAT(step.repairs, IsEmpty());
}

TEST_F(WorkflowAlone, AsksAgainWhenMoreIsAtStakeThanWasApproved) {
  policy.mode = Mode::approve;
  turn();
  must(workflow.approve(alice));
  puppet.jobs = {{.id = "7", .gpus = 4096, .started = now - 9h}};
  turn();
  EXPECT_TRUE(puppet.incident.in<phase::AwaitingApproval>());
  EXPECT_THAT(puppet.calls, IsEmpty());
  must(workflow.approve(alice));
  turn();
  EXPECT_THAT(puppet.calls, ElementsAre("reboot"));
}

TEST_F(WorkflowAlone, CannotTakeBackAnActionThatWasIssued) {
  turn();
  EXPECT_FALSE(workflow.reject(alice));
}

TEST_F(WorkflowAlone, StopsAtAMoveThatTheTableDoesNotHave) {
  EXPECT_THROW(puppet.move_to(phase::Repairing{}), std::logic_error);
}

TEST(Moves, OnlyARepairThatHasDrainedIsIssued) {
  for (const Move& move : allowed_moves) {
    EXPECT_TRUE(move.to != Stage::repairing || move.from == Stage::draining) << name_of(move.from);
  }
}

// Each row of the page's table is "| `Phase` | what it means | `Next`, `Other` |".
TEST(Moves, AreThoseThatTheArchitecturePageLists) {
  constexpr auto types = words("Confirming", "Queued", "Planning", "Held", "AwaitingApproval", "Draining", "Repairing",
                               "Validating", "Releasing", "Rejected", "Ticketed", "Retired");
  static_assert(types.size() == std::variant_size_v<Phase>);
  const std::string page = must(read_file(PROJECT_FOLDER "/docs/architecture.md", 1'000'000));
  for (std::size_t from = 0; from < types.size(); ++from) {
    std::vector<std::string> next;
    for (const Move& move : allowed_moves) {
      if (move.from == static_cast<Stage>(from))
        next.push_back(fmt::format("`{}`", types.at(static_cast<std::size_t>(move.to))));
    }
    const std::size_t start = page.find(fmt::format("\n| `{}` |", types.at(from)));
    ASSERT_NE(start, std::string::npos) << types.at(from);
    EXPECT_THAT(page.substr(start, page.find('\n', start + 1) - start),
                testing::EndsWith(fmt::format("| {} |", join(next, ", "))));
  }
}

// The controller restarts, through the codec, whenever the incident has reached another phase.
class WithARestartInEveryPhase : public Rig {
 protected:
  void pass_with_restarts(Duration time) {
    for (const Time end = now + time; now < end; pass(1s)) {
      const Boxed<NodeIncident>& incident = engine->find(node_named("n1"))->incident;
      if (!incident || incident->stage() == last) continue;
      last = incident->stage();
      seen.insert(incident->stage());
      const Phase before = incident->phase;
      start();
      EXPECT_TRUE(stored.nodes.at(node_named("n1")).incident->phase == before) << name_of(stage_of(before));
    }
  }

  std::optional<Stage> last;
  std::set<Stage> seen;
};

TEST_F(WithARestartInEveryPhase, TheRepairGoesOnAndNothingIsDoneTwice) {
  settings.policy.mode = Mode::approve;
  settings.policy.validation.soak = 1min;
  start();
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, 1min, alice}));
  must(send(event::Suspend{SuspensionKind::maintenance, "n1", {}, 3min, alice}));
  log("n1", off_bus);
  pass_with_restarts(5min);
  must(send(event::Reject{1, alice}));
  pass_with_restarts(1min);
  run_job("n1");
  machines["n1"].obeys = false;
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  pass_with_restarts(10min);
  reboot("n1");
  pass_with_restarts(20s);
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass_with_restarts(1min);
  machines["n1"].status.reachable = false;
  must(send(event::FinishTicket{1, alice}));
  pass_with_restarts(3min);
  must(send(event::Retire{node_named("n1"), {"alice", "it is old"}}));
  pass_with_restarts(1min);

  using enum Stage;
  EXPECT_THAT(seen, testing::IsSupersetOf({queued, held, awaiting_approval, rejected, draining, repairing, validating,
                                           ticketed, releasing, retired}));
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "cordon")) << "the last says that it is retired";
}

// What an earlier validation had shown once made a forced release claim a load test that this fault never had.
TEST_F(Rig, AForcedReleaseClaimsNoLoadTestOfAnEarlierValidation) {
  settings.policy.mode = Mode::approve;
  start();
  log("n1", off_bus);
  pass(1min);
  stored.nodes.at(node_named("n1")).incident->phase = phase::Validating{.soak_until = now + 1h, .load_tested = true};
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::ticket, alice}));
  pass(1min);
  must(send(event::Release{node_named("n1"), true, alice}));
  pass(1min);
  EXPECT_THAT(story(HistoryKind::release), HasSubstr("It was not load-tested"));
}

}  // namespace
}  // namespace gpumend
