// Sweeps, in rounds, on whatever nodes are idle. One test runs at a time.

#include <algorithm>

#include "engine/link/care.h"

namespace gpumend {
namespace {

constexpr std::size_t nodes_per_fault = 4;
constexpr Duration longest_epilog = 2min;

}  // namespace

void FabricCare::tend_tests() {
  const auto& sweeps = settings().sweeps;
  const bool allowed = sweeps && policy().mode != Mode::observe && order_on("fleet") == nullptr;
  if (!allowed) {
    if (fabric_.running) fabric_.queue.push_front(std::move(fabric_.running->test));
    fabric_.running.reset();
    for (FabricTest& test : std::exchange(fabric_.queue, {}))
      end_test(std::move(test), FabricTestState::cancelled, "gpumend is to touch nothing for now");
    return;
  }
  if (fabric_.idle_look && now_ >= fabric_.idle_look->expires)
    idle_found({fabric_.idle_look->id, fail("the scheduler never answered")});
  while (fabric_.running && !fabric_.running->out.empty() && now_ >= fabric_.running->out.begin()->second.second)
    swept({fabric_.running->out.begin()->first, {.detail = "it never answered"}});
  if (fabric_.running) launch(*fabric_.running);
  if (fabric_.running && !fabric_.running->out.empty())
    return fabric_.wake_by(fabric_.running->out.begin()->second.second);

  // A test needs the topology.
  if (!fabric_.idle_look && now_ >= fabric_.next_idle_look && fabric_.surveyed_from) {
    fabric_.idle_look = {++fleet_.calls, now_, now_ + timeouts_per_call * fleet_.settings.scheduler_timeout};
    fabric_.next_idle_look = now_ + settings().every;
    step_.effects.emplace_back(effect::FindIdle{fabric_.idle_look->id});
  }
  if (fabric_.surveyed_from) fabric_.wake_by(fabric_.idle_look ? fabric_.idle_look->expires : fabric_.next_idle_look);
}

bool FabricCare::may_sweep(const IdleNode& idle) const {
  const auto found = fleet_.nodes.find(idle.name);
  if (found == fleet_.nodes.end()) {
    const PolicyOverride* group = fleet_.policy_of(idle.name).group;
    return !idle.reserved && fleet_.placement_of(idle.name).gpus > 0 &&
           order_on(scope_name(ScopeKind::node, idle.name.str())) == nullptr &&
           (group == nullptr || group->policy.mode != Mode::observe);
  }
  const Node& node = found->second;
  const auto under = [&](SuspensionKind kind) { return fleet_.is_under(kind, node, now_); };
  if (node.policy->mode == Mode::observe || under(SuspensionKind::exclusion) || under(SuspensionKind::maintenance))
    return false;
  if (fabric_.unknown_reservations.contains(idle.name)) return !node.record.incident;
  return idle.reserved ? awaits_sweep(node.record) : !node.record.incident;
}

std::optional<Objection> FabricCare::objection_to(const effect::StartSweep& sweep) const {
  if (policy().mode == Mode::observe || order_on("fleet") != nullptr)
    return Objection{Objection::Kind::held, "gpumend is to touch nothing for now"};
  if (!fabric_.running || !fabric_.running->out.contains(sweep.sweep))
    return Objection{Objection::Kind::superseded, "its test has ended"};
  for (const NodeName& name : sweep.nodes) {
    if (!may_sweep({.name = name, .reserved = sweep.reserved == name}))
      return Objection{Objection::Kind::held, name.str() + " may no longer be swept"};
  }
  return std::nullopt;
}

// The idle nodes that a test should take in now, and why. Periodic ones have no reason.
std::map<NodeName, std::string> FabricCare::due(const std::vector<IdleNode>& idle) {
  const auto every = settings().sweeps.value_or(FabricSettings::Sweeps()).every;
  const auto rested = [&](const NodeName& name, Duration pause) {
    const auto last = fabric_.attempted.find(name);
    return last == fabric_.attempted.end() || now_ >= last->second + pause;
  };
  std::map<NodeName, std::string> due;
  for (const IdleNode& node : idle) {
    const auto covered = fabric_.coverage.find(node_coverage(node.name));
    // A failure that nothing has explained is looked at again sooner.
    const auto unexplained = [&] { return !covered->second.passed && fabric_.suspects.empty(); };
    const bool stale =
        every && (covered == fabric_.coverage.end() || covered->second.tested <= now_ - *every || unexplained());
    if (stale && rested(node.name, *every / tries_per_period)) due[node.name];
    const auto wanted = fabric_.wanted.find(node.name);
    if (wanted != fabric_.wanted.end() && rested(node.name, settings().every)) due[node.name] = wanted->second;
  }
  const Graph& graph = fabric_.graph;
  for (const auto& [id, fault] : fabric_.faults) {
    if (fault.state != FabricFaultState::validating || !fault.sound_since || crossed_since(fault, fault.since))
      continue;
    std::set<Graph::Index> layers;
    for (const std::string& name : fault.switches) layers.insert(graph.layer_of(name));
    for (const std::string& link : fault.links) {
      if (const auto index = graph.find_link(link); index != Graph::none) layers.insert(graph.layer_below(index));
    }
    std::size_t taken = 0;
    for (const IdleNode& node : idle) {
      const auto over = graph.layers_over(graph.links_of(node.name));
      const auto last = fabric_.attempted.find(node.name);
      const bool fresh =
          last == fabric_.attempted.end() || last->second < fault.since || rested(node.name, settings().every);
      const bool is_its = fault.link && fault.link->to_host
                              ? fault.link->node == node.name
                              : std::ranges::any_of(over, [&](Graph::Index each) { return layers.contains(each); });
      if (is_its && fresh && taken++ < nodes_per_fault) due[node.name] = fmt::format("to validate fault {}", id);
    }
  }
  return due;
}

void FabricCare::idle_found(const event::IdleFound& event) {
  if (!fabric_.idle_look || fabric_.idle_look->id != event.call) return;
  fabric_.idle_look.reset();
  if (!event.nodes) {
    const std::string why = "the idle nodes cannot be listed: " + event.nodes.error().message;
    page_daily("idle", "The fabric is not being tested, because " + why);
    if (fabric_.running) conclude(*fabric_.running);
    for (FabricTest& test : std::exchange(fabric_.queue, {}))
      end_test(std::move(test), FabricTestState::inconclusive, why);
    return;
  }
  find_unknown_reservations(*event.nodes);
  // An epilog can take a while, and a suspect that it holds would go without its retest.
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
    if (!node.finishing && may_sweep(node)) idle.emplace_back(node).model = fleet_.placement_of(node.name).model;
  }
  if (!fabric_.running) begin_test(idle);
  if (fabric_.running) next_round(*fabric_.running, idle);
}

void FabricCare::begin_test(const std::vector<IdleNode>& idle) {
  const auto& sweeps = settings().sweeps;
  if (!sweeps) return;
  FabricTest test{.reason = "it was due", .created = now_};
  std::set<NodeName> wanted;
  bool routine = fabric_.queue.empty();
  if (routine) {
    for (const auto& [name, why] : due(idle)) {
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

void FabricCare::next_round(RunningTest& running, const std::vector<IdleNode>& idle) {
  const std::vector<Pair> pairs = running.locator.plan(idle);
  FabricTest& test = running.test;
  if (pairs.empty()) return test.id == 0 ? fabric_.running.reset() : conclude(running);
  if (test.id == 0) test.id = ++fleet_.record.fabric_tests;
  running.idle.clear();
  for (const IdleNode& node : idle) running.idle.emplace(node.name, node);
  running.waiting.assign(pairs.begin(), pairs.end());
  test.rounds = running.locator.rounds();
  test.sweeps += pairs.size();
  step_.fabric.tests.push_back(test);
}

void FabricCare::launch(RunningTest& running) {
  const auto& sweeps = settings().sweeps;
  for (; sweeps && !running.waiting.empty() && running.out.size() < sweeps->at_once; running.waiting.pop_front()) {
    const Pair& pair = running.waiting.front();
    effect::StartSweep sweep{++fleet_.record.sweeps, {pair.begin(), pair.end()}, running.idle.at(pair[0]).partition};
    for (const NodeName& name : pair) {
      fabric_.attempted[name] = now_;
      if (running.idle.at(name).reserved) sweep.reserved = name;
    }
    running.out.emplace(
        sweep.sweep, std::pair(pair, now_ + sweeps->timeout + timeouts_per_call * fleet_.settings.scheduler_timeout));
    step_.effects.emplace_back(std::move(sweep));
  }
}

void FabricCare::swept(const event::Swept& event) {
  if (!fabric_.running) return;
  RunningTest& running = *fabric_.running;
  const auto sweep = running.out.extract(event.sweep);
  if (sweep.empty()) return;
  const Pair& pair = sweep.mapped().first;
  running.locator.take(pair, event.result);
  running.verdicts.push_back({event.sweep});
  if (event.result.outcome == SweepOutcome::no_result) running.last_blank = event.result.detail;
  step_.fabric.sweeps.push_back({.id = event.sweep,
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
    step_.fabric.verdicts.push_back(stored = std::move(verdict));
  }
  running.round_ended = now_;
  // The scheduler takes a moment to free the nodes.
  fabric_.next_idle_look = now_ + fleet_.settings.fastest_poll;
}

void FabricCare::end_test(FabricTest test, FabricTestState state, const std::string& outcome) {
  test.state = state;
  test.ended = now_;
  test.outcome = printable(outcome, 2000);
  step_.fabric.tests.push_back(std::move(test));
}

}  // namespace gpumend
