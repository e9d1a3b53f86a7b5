#include "engine/link/fabric_tests.h"

#include "engine/link/sweep_rules.h"

namespace gpumend {
namespace {

constexpr Duration longest_epilog = 2min;
constexpr std::size_t max_queued = 16;
// Users can ask for such a sweep, through a job's log.
constexpr Duration between_job_sweeps = 1h;

}  // namespace

void FabricTests::resume() {
  // The output of their sweeps went to the last controller. Whatever wanted these tests asks again.
  for (FabricTest& test : std::exchange(tests_.queue, {}))
    conclusions_.end_test(std::move(test), FabricTestState::cancelled, "the controller restarted");
}

void FabricTests::reconfigure() {
  schedule_.query_idle_at(now_);
  if (tests_.running && !settings().sweeps) {
    conclusions_.end_test(std::move(tests_.running->test), FabricTestState::cancelled,
                          "sweeps are no longer configured");
    tests_.running.reset();
  }
}

Reply FabricTests::ask_for(const event::TestFabric& event) {
  if (const auto why_not = why_no_sweeps(fleet_, now_)) return refuse(Refusal::Kind::conflict, "{}", *why_not);
  if (tests_.queue.size() >= max_queued)
    return refuse(Refusal::Kind::conflict, "{} tests are waiting already", max_queued);
  std::vector<std::string> unknown;
  for (const NodeName& name : event.nodes) {
    if (!fleet_.knows(name) && fabric_.graph().links_of(name).empty()) unknown.push_back(name.str());
  }
  if (!unknown.empty()) return refuse(Refusal::Kind::not_found, "the fleet has no node named {}", some_of(unknown));
  const FabricTest& test =
      tests_.queue.emplace_back(FabricTest{.id = out_.new_id(&FleetRecord::fabric_tests),
                                           .reason = "asked for by " + event.by.actor + because(event.by),
                                           .nodes = event.nodes,
                                           .created = now_});
  changes_.tests.push_back(test);
  out_.log(HistoryKind::validation, fmt::format("Asked for test {} of the fabric{}", test.id, because(event.by)),
           event.by.actor);
  schedule_.query_idle_at(now_);
  return {};
}

void FabricTests::take(const event::JobUnexplained& event) {
  if (!settings().sweeps || !require_write_access(policy())) return;
  for (const NodeName& name : event.nodes) {
    if (fleet_.knows(name) && schedule_.has_rested(name, between_job_sweeps, now_))
      schedule_.want(name, fmt::format("job {} failed, and its logs do not say why", event.job), now_);
  }
}

void FabricTests::tend() {
  schedule_.set_wake(std::nullopt);
  if (why_no_sweeps(fleet_, now_)) {
    if (tests_.running) tests_.queue.push_front(std::move(tests_.running->test));
    tests_.running.reset();
    for (FabricTest& test : std::exchange(tests_.queue, {}))
      conclusions_.end_test(std::move(test), FabricTestState::cancelled, "gpumend is to touch nothing for now");
    return;
  }
  if (const auto query = schedule_.idle_query(); query && now_ >= query->expires)
    take(event::IdleFound{query->id, fail("the scheduler never answered")});
  while (tests_.running && !tests_.running->out.empty() && now_ >= tests_.running->out.begin()->second.second)
    take(event::Swept{tests_.running->out.begin()->first, {.detail = "it never answered"}});
  if (tests_.running) launch(*tests_.running);
  if (tests_.running && !tests_.running->out.empty())
    return schedule_.set_wake(tests_.running->out.begin()->second.second);

  if (!fabric_.surveys.surveyed_from()) return;  // a test needs the topology
  if (schedule_.idle_query_is_due(now_)) {
    const std::uint64_t call = out_.new_call();
    schedule_.begin_idle_query({call, now_, now_ + timeouts_per_call * fleet_.settings.scheduler_timeout});
    schedule_.query_idle_at(now_ + settings().every);
    out_.request(effect::FindIdle{call}, Access::read_only);
  }
  schedule_.wake_for_idle_query();
}

void FabricTests::take(const event::IdleFound& event) {
  if (const auto query = schedule_.idle_query(); !query || query->id != event.call) return;
  schedule_.end_idle_query();
  if (!event.nodes) {
    const std::string why = "the idle nodes cannot be listed: " + event.nodes.error().message;
    page_daily("idle", "The fabric is not being tested, because " + why);
    if (tests_.running) conclusions_.conclude(*tests_.running);
    for (FabricTest& test : std::exchange(tests_.queue, {}))
      conclusions_.end_test(std::move(test), FabricTestState::inconclusive, why);
    return;
  }
  find_unknown_reservations(*event.nodes);
  // Slurm's epilog can keep a node busy for a while. The next round waits, or a suspect would miss its retest.
  const auto held = [&](const IdleNode& node) {
    return node.finishing && schedule_.attempted(node.name) >= tests_.running->began;
  };
  if (tests_.running && now_ < tests_.running->round_ended + longest_epilog &&
      std::ranges::any_of(*event.nodes, held)) {
    schedule_.query_idle_at(now_ + 2 * fleet_.settings.fastest_poll);
    return;
  }
  std::vector<IdleNode> idle;
  for (const IdleNode& node : *event.nodes) {
    if (!node.finishing && may_sweep(fleet_, node, now_))
      idle.emplace_back(node).model = fleet_.placement_of(node.name).model;
  }
  if (!tests_.running) begin_test(idle);
  if (tests_.running) next_round(*tests_.running, idle);
}

void FabricTests::begin_test(const std::vector<IdleNode>& idle) {
  const auto& sweeps = settings().sweeps;
  if (!sweeps) return;
  FabricTest test{.reason = "it was due", .created = now_};
  std::set<NodeName> wanted;
  bool routine = tests_.queue.empty();
  if (routine) {
    for (const auto& [name, why] : nodes_due(fleet_, idle, now_)) {
      wanted.insert(name);
      if (!why.empty() && std::exchange(routine, false)) test.reason = why;
    }
    if (wanted.empty()) return;
  } else {
    test = std::move(tests_.queue.front());
    tests_.queue.pop_front();
    wanted.insert(test.nodes.begin(), test.nodes.end());
    for (const IdleNode& node : test.nodes.empty() ? std::span(idle) : std::span<const IdleNode>())
      wanted.insert(node.name);
  }
  test.state = FabricTestState::running;
  const std::uint64_t turn = test.id == 0 ? fleet_.record.fabric_tests + 1 : test.id;
  tests_.running.emplace(
      RunningTest{.test = std::move(test),
                  .locator = {fabric_.graph(), wanted, fabric_.watch.hints(), sweeps->standards, turn},
                  .routine = routine,
                  .began = now_});
}

void FabricTests::next_round(RunningTest& running, const std::vector<IdleNode>& idle) {
  const std::vector<Pair> pairs = running.locator.plan(idle);
  FabricTest& test = running.test;
  if (pairs.empty()) return test.id == 0 ? tests_.running.reset() : conclusions_.conclude(running);
  if (test.id == 0) test.id = out_.new_id(&FleetRecord::fabric_tests);
  running.idle.clear();
  for (const IdleNode& node : idle) running.idle.emplace(node.name, node);
  running.waiting.assign(pairs.begin(), pairs.end());
  test.rounds = running.locator.rounds();
  test.sweeps += pairs.size();
  changes_.tests.push_back(test);
}

void FabricTests::launch(RunningTest& running) {
  const auto& sweeps = settings().sweeps;
  for (; sweeps && !running.waiting.empty() && running.out.size() < sweeps->at_once; running.waiting.pop_front()) {
    const Pair& pair = running.waiting.front();
    effect::StartSweep sweep{
        out_.new_id(&FleetRecord::sweeps), {pair.begin(), pair.end()}, running.idle.at(pair[0]).partition};
    for (const NodeName& name : pair) {
      schedule_.note_attempt(name, now_);
      if (running.idle.at(name).reserved) sweep.reserved = name;
    }
    running.out.emplace(
        sweep.sweep, std::pair(pair, now_ + sweeps->timeout + timeouts_per_call * fleet_.settings.scheduler_timeout));
    out_.request(std::move(sweep), access_under(policy()));
  }
}

void FabricTests::take(const event::Swept& event) {
  if (!tests_.running) return;
  RunningTest& running = *tests_.running;
  const auto sweep = running.out.extract(event.sweep);
  if (sweep.empty()) return;
  const Pair& pair = sweep.mapped().first;
  running.locator.take(pair, event.result);
  running.verdicts.push_back({event.sweep});
  if (event.result.outcome == SweepOutcome::no_result) running.last_blank = event.result.detail;
  changes_.sweeps.push_back({.id = event.sweep,
                             .test = running.test.id,
                             .round = running.test.rounds,
                             .time = now_,
                             .nodes = {pair.begin(), pair.end()},
                             .result = event.result});
  if (!running.out.empty() || !running.waiting.empty()) return;

  running.locator.weigh();
  for (std::size_t i = 0; i < running.verdicts.size(); ++i) {
    SweepVerdict verdict = running.locator.verdict(i);
    SweepVerdict& stored = running.verdicts[i];
    if (verdict.verdict == stored.verdict && !stored.why.empty()) continue;
    verdict.sweep = stored.sweep;
    changes_.verdicts.push_back(stored = std::move(verdict));
  }
  running.round_ended = now_;
  // The scheduler takes a moment to free the nodes.
  schedule_.query_idle_at(now_ + fleet_.settings.fastest_poll);
}

void FabricTests::find_unknown_reservations(const std::vector<IdleNode>& idle) {
  for (const NodeName& name : std::set(tests_.unknown_reservations)) {
    if (out_of_service(fleet_.nodes.at(name).record)) conclusions_.take_back_reservation(name);
  }
  for (const IdleNode& each : idle) {
    const auto node = fleet_.nodes.find(each.name);
    if (node == fleet_.nodes.end() || each.finishing) continue;
    if (!each.reserved || node->second.record.reserved) {
      tests_.unknown_reservations.erase(each.name);
      continue;
    }
    schedule_.want(each.name, each.name.str() + " is still reserved for a sweep", now_);
    // The first time, the reservation may have ended since the list was made. So only a second sighting pages.
    if (tests_.unknown_reservations.insert(each.name).second) continue;
    page_daily("reserved " + each.name.str(),
               each.name.str() +
                   " takes no jobs, because it is reserved for a sweep that gpumend has no record of, as after a "
                   "restore. The reservation ends once a sweep beside idle nodes has passed");
  }
}

}  // namespace gpumend
