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
  for (FabricTest& test : std::exchange(fabric_.queue, {}))
    conclusions_.end_test(std::move(test), FabricTestState::cancelled, "the controller restarted");
}

void FabricTests::reconfigure() {
  fabric_.next_idle_look = now_;
  if (fabric_.running && !settings().sweeps) {
    conclusions_.end_test(std::move(fabric_.running->test), FabricTestState::cancelled,
                          "sweeps are no longer configured");
    fabric_.running.reset();
  }
}

Reply FabricTests::ask_for(const event::TestFabric& event) {
  if (const auto why_not = why_no_sweeps(fleet_, now_)) return refuse(Refusal::Kind::conflict, "{}", *why_not);
  if (fabric_.queue.size() >= max_queued)
    return refuse(Refusal::Kind::conflict, "{} tests are waiting already", max_queued);
  std::vector<std::string> unknown;
  for (const NodeName& name : event.nodes) {
    if (!fleet_.knows(name) && fabric_.graph.links_of(name).empty()) unknown.push_back(name.str());
  }
  if (!unknown.empty()) return refuse(Refusal::Kind::not_found, "the fleet has no node named {}", some_of(unknown));
  const FabricTest& test =
      fabric_.queue.emplace_back(FabricTest{.id = out_.new_id(&FleetRecord::fabric_tests),
                                            .reason = "asked for by " + event.by.actor + because(event.by),
                                            .nodes = event.nodes,
                                            .created = now_});
  changes_.tests.push_back(test);
  out_.log(HistoryKind::validation, fmt::format("Asked for test {} of the fabric{}", test.id, because(event.by)),
           event.by.actor);
  fabric_.next_idle_look = now_;
  return {};
}

void FabricTests::take(const event::JobUnexplained& event) {
  if (!settings().sweeps || !require_write_access(policy())) return;
  for (const NodeName& name : event.nodes) {
    const auto last = fabric_.attempted.find(name);
    if (fleet_.knows(name) && (last == fabric_.attempted.end() || now_ >= last->second + between_job_sweeps))
      fabric_.want(name, fmt::format("job {} failed, and its logs do not say why", event.job), now_);
  }
}

void FabricTests::tend() {
  if (why_no_sweeps(fleet_, now_)) {
    if (fabric_.running) fabric_.queue.push_front(std::move(fabric_.running->test));
    fabric_.running.reset();
    for (FabricTest& test : std::exchange(fabric_.queue, {}))
      conclusions_.end_test(std::move(test), FabricTestState::cancelled, "gpumend is to touch nothing for now");
    return;
  }
  if (fabric_.idle_look && now_ >= fabric_.idle_look->expires)
    take(event::IdleFound{fabric_.idle_look->id, fail("the scheduler never answered")});
  while (fabric_.running && !fabric_.running->out.empty() && now_ >= fabric_.running->out.begin()->second.second)
    take(event::Swept{fabric_.running->out.begin()->first, {.detail = "it never answered"}});
  if (fabric_.running) launch(*fabric_.running);
  if (fabric_.running && !fabric_.running->out.empty())
    return fabric_.wake_by(fabric_.running->out.begin()->second.second);

  // A test needs the topology.
  if (!fabric_.idle_look && now_ >= fabric_.next_idle_look && fabric_.surveyed_from) {
    fabric_.idle_look = {out_.new_call(), now_, now_ + timeouts_per_call * fleet_.settings.scheduler_timeout};
    fabric_.next_idle_look = now_ + settings().every;
    out_.request(effect::FindIdle{fabric_.idle_look->id}, Access::read_only);
  }
  if (fabric_.surveyed_from) fabric_.wake_by(fabric_.idle_look ? fabric_.idle_look->expires : fabric_.next_idle_look);
}

void FabricTests::take(const event::IdleFound& event) {
  if (!fabric_.idle_look || fabric_.idle_look->id != event.call) return;
  fabric_.idle_look.reset();
  if (!event.nodes) {
    const std::string why = "the idle nodes cannot be listed: " + event.nodes.error().message;
    page_daily("idle", "The fabric is not being tested, because " + why);
    if (fabric_.running) conclusions_.conclude(*fabric_.running);
    for (FabricTest& test : std::exchange(fabric_.queue, {}))
      conclusions_.end_test(std::move(test), FabricTestState::inconclusive, why);
    return;
  }
  find_unknown_reservations(*event.nodes);
  // Slurm's epilog can keep a node busy for a while. The next round waits, or a suspect would miss its retest.
  const auto held = [&](const IdleNode& node) {
    const auto last = fabric_.attempted.find(node.name);
    return node.finishing && last != fabric_.attempted.end() && last->second >= fabric_.running->began;
  };
  if (fabric_.running && now_ < fabric_.running->round_ended + longest_epilog &&
      std::ranges::any_of(*event.nodes, held)) {
    fabric_.next_idle_look = now_ + 2 * fleet_.settings.fastest_poll;
    return;
  }
  std::vector<IdleNode> idle;
  for (const IdleNode& node : *event.nodes) {
    if (!node.finishing && may_sweep(fleet_, node, now_))
      idle.emplace_back(node).model = fleet_.placement_of(node.name).model;
  }
  if (!fabric_.running) begin_test(idle);
  if (fabric_.running) next_round(*fabric_.running, idle);
}

void FabricTests::begin_test(const std::vector<IdleNode>& idle) {
  const auto& sweeps = settings().sweeps;
  if (!sweeps) return;
  FabricTest test{.reason = "it was due", .created = now_};
  std::set<NodeName> wanted;
  bool routine = fabric_.queue.empty();
  if (routine) {
    for (const auto& [name, why] : nodes_due(fleet_, idle, now_)) {
      wanted.insert(name);
      if (!why.empty() && std::exchange(routine, false)) test.reason = why;
    }
    if (wanted.empty()) return;
  } else {
    test = std::move(fabric_.queue.front());
    fabric_.queue.pop_front();
    wanted.insert(test.nodes.begin(), test.nodes.end());
    for (const IdleNode& node : test.nodes.empty() ? std::span(idle) : std::span<const IdleNode>())
      wanted.insert(node.name);
  }
  test.state = FabricTestState::running;
  const std::uint64_t turn = test.id == 0 ? fleet_.record.fabric_tests + 1 : test.id;
  fabric_.running.emplace(
      RunningTest{.test = std::move(test),
                  .locator = {fabric_.graph, wanted, fabric_.watch.hints(), sweeps->standards, turn},
                  .routine = routine,
                  .began = now_});
}

void FabricTests::next_round(RunningTest& running, const std::vector<IdleNode>& idle) {
  const std::vector<Pair> pairs = running.locator.plan(idle);
  FabricTest& test = running.test;
  if (pairs.empty()) return test.id == 0 ? fabric_.running.reset() : conclusions_.conclude(running);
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
      fabric_.attempted[name] = now_;
      if (running.idle.at(name).reserved) sweep.reserved = name;
    }
    running.out.emplace(
        sweep.sweep, std::pair(pair, now_ + sweeps->timeout + timeouts_per_call * fleet_.settings.scheduler_timeout));
    out_.request(std::move(sweep), access_under(policy()));
  }
}

void FabricTests::take(const event::Swept& event) {
  if (!fabric_.running) return;
  RunningTest& running = *fabric_.running;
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
  fabric_.next_idle_look = now_ + fleet_.settings.fastest_poll;
}

void FabricTests::find_unknown_reservations(const std::vector<IdleNode>& idle) {
  for (const NodeName& name : std::set(fabric_.unknown_reservations)) {
    if (out_of_service(fleet_.nodes.at(name).record)) conclusions_.take_back_reservation(name);
  }
  for (const IdleNode& each : idle) {
    const auto node = fleet_.nodes.find(each.name);
    if (node == fleet_.nodes.end() || each.finishing) continue;
    if (!each.reserved || node->second.record.reserved) {
      fabric_.unknown_reservations.erase(each.name);
      continue;
    }
    fabric_.want(each.name, each.name.str() + " is still reserved for a sweep", now_);
    // The first time, the reservation may have ended since the list was made. So only a second sighting pages.
    if (fabric_.unknown_reservations.insert(each.name).second) continue;
    page_daily("reserved " + each.name.str(),
               each.name.str() +
                   " takes no jobs, because it is reserved for a sweep that gpumend has no record of, as after a "
                   "restore. The reservation ends once a sweep beside idle nodes has passed");
  }
}

}  // namespace gpumend
