#include "engine/rig.h"

#include "detect/evidence/kernel_log.h"
#include "engine/writes.h"

namespace gpumend {

Rig::Rig() {
  settings.policy.mode = Mode::automatic;
  settings.policy.limits.fleet.out_of_service = {100, true};
  settings.inventory = inventory;
  settings.silence = 2min;
  settings.executors = {{Action::reboot, 20min}, {Action::power_cycle, 20min}};
}

void Rig::start_from(Snapshot snapshot) {
  engine.emplace(catalog(), settings, std::move(snapshot));
  now += 1ms;
  must(send(event::Start{}));
}

void Rig::start() {
  start_from(must(stored.load()));
  if (!stored.nodes.empty()) return;
  for (int i = 1; i <= fleet_size; ++i) enrol(fmt::format("n{}", i));
}

void Rig::enrol(const std::string& node) {
  const Machine& machine = machines[node];
  must(send(event::Enrol{node_named(node), machine.log_end(), machine.firmware_id}));
  heartbeat(node);
}

tl::expected<void, Refusal> Rig::send(const Event& event) {
  for (std::deque<Event> events{event}; !events.empty(); events.pop_front()) {
    auto step = engine->step(events.front(), now);
    if (!step) return tl::unexpected(step.error());
    stored.write(*step);
    for (const Repair& repair : step->repairs) repairs[repair.id] = repair;
    for (const Ticket& ticket : step->tickets) tickets[ticket.id] = ticket;
    for (const Ticket& ticket : step->judged_tickets) tickets[ticket.id] = ticket;
    for (const Outage& outage : step->outages) outages[outage.incident] = outage;
    for (const Breaker& breaker : step->breakers) breakers[breaker.id] = breaker;
    for (const FabricFault& fault : step->fabric.faults) fabric_faults[fault.id] = fault;
    for (const FabricTest& test : step->fabric.tests) fabric_tests[test.id] = test;
    std::ranges::copy(step->faults, std::back_inserter(faults));
    std::ranges::copy(step->saved_evidence, std::back_inserter(saved_evidence));
    std::ranges::copy(step->history, std::back_inserter(history));
    for (const Effect& effect : step->effects) {
      if (auto result = perform(effect)) events.push_back(std::move(*result));
    }
  }
  return {};
}

std::optional<Event> Rig::perform(const Effect& effect) {
  // As the controller does, it reads the node again just before a write.
  if (const auto look = read_before(effect)) {
    if (const auto objection = objection_to(effect, 0s, Result<NodeStatus>(scheduler_.read(*look))))
      return answer_for_dropped(effect, *objection);
  }
  const auto write = [this](const auto& change, const char* call) {
    calls(change.node.str()).emplace_back(call);
    scheduler_.apply(change);
    return event::Written{change.node, change.call, {}};
  };
  if (const auto* action = std::get_if<effect::Act>(&effect)) return act(*action);
  if (std::holds_alternative<effect::List>(effect)) return event::Listed{list()};
  if (const auto* look = std::get_if<effect::ReadNodeStatus>(&effect)) {
    if (!scheduler_error.empty()) return event::Status{look->node, look->call, fail("{}", scheduler_error)};
    return event::Status{look->node, look->call, scheduler_.read(*look)};
  }
  if (const auto* cordon = std::get_if<effect::Cordon>(&effect)) return write(*cordon, "cordon");
  if (const auto* uncordon = std::get_if<effect::Uncordon>(&effect)) return write(*uncordon, "uncordon");
  if (const auto* reserve = std::get_if<effect::Reserve>(&effect))
    return write(*reserve, reserve->on ? "reserve" : "unreserve");
  if (const auto* evict = std::get_if<effect::Evict>(&effect)) {
    for (const NodeName& name : evict->neighbours) calls(name.str()).emplace_back("evict");
    return write(*evict, "evict");
  }
  if (!std::holds_alternative<effect::Notify>(effect)) return answer(effect);
  const auto& notice = std::get<effect::Notify>(effect);
  machines[notice.node.str()].asked_to_checkpoint = notice.ask_to_checkpoint;
  machines[notice.node.str()].told = notice.text;
  return std::nullopt;
}

std::vector<ListedNode> Rig::list() {
  std::vector<ListedNode> listed;
  for (const NodeName& name : scheduled) {
    const auto machine = machines.find(name.str());
    if (machine == machines.end()) listed.push_back({name});
    if (machine == machines.end() || machine->second.membership == Membership::deleted) continue;
    listed.push_back(scheduler_.list({&name, 1}).front());
    listed.back().partitions = machine->second.partitions;
  }
  return listed;
}

std::optional<Event> Rig::act(const effect::Act& act) {
  Machine& machine = machines[act.node.str()];
  EXPECT_EQ(repairs.at(act.repair).state, RepairState::running) << "an action must be recorded first";
  acting(act);
  machine.calls.emplace_back(name_of(act.action));
  if (machine.obeys && outcome != ActionOutcome::not_issued) {
    if (restarts_node(act.action)) machine.begin_new_boot();
    if (!machine.survives.empty() && act.action < machine.cure)
      agenda_.add(now, [this, node = act.node.str()] { log(node, machines[node].survives); });
  }
  if (!outcome) return std::nullopt;
  return event::Acted{act.node, act.repair, *outcome, *outcome == ActionOutcome::done ? "" : "it broke"};
}

Batch Rig::batch_of(const std::string& node, const std::string& lines) {
  Machine& machine = machines[node];
  KernelLogReader reader(catalog(), KernelLogReader::Source::live);
  for (const std::string_view line : split(trim(lines), '\n')) reader.read(line, ++machine.position);
  return {machine.log_end(), reader.take().signals};
}

void Rig::log(const std::string& node, const std::string& lines) { heartbeat(node, batch_of(node, lines)); }

void Rig::heartbeat(const std::string& node, std::optional<Batch> batch) {
  Machine& machine = machines[node];
  if (!machine.up) return;
  AgentReport report{
      .boot = machine.boot_id(), .batch = std::move(batch), .caught_up = true, .problem = machine.log_problem};
  report.run = 1;  // one agent sees every boot, so a new one is believed at once
  report.machine = machine.firmware_id;
  report.installation = machine.installation;
  report.health = machine.health;
  if (const auto task = engine->orders(node_named(node)).task) {
    if (machine.tasks.empty() || machine.tasks.back().id != task->id) machine.tasks.push_back(*task);
    CheckRun run{task->id, task->yields ? std::vector<CheckResult>() : machine.checks};
    if (machine.health && !task->yields) std::ranges::copy(machine.health->checks, std::back_inserter(run.results));
    if (!task->suite.empty()) std::ranges::copy(machine.tests, std::back_inserter(run.results));
    run.starting = machine.starting;
    run.pci_devices = machine.pci_devices;
    if (machine.answers) report.checks = std::move(run);
  }
  must(send(event::Report{node_named(node), std::move(report)}));
}

void Rig::reboot(const std::string& node) {
  machines[node].begin_new_boot();
  heartbeat(node);
}

void Rig::run_job(const std::string& node, std::uint64_t gpus, Duration age) {
  machines[node].status.jobs.push_back({.id = "7", .gpus = gpus, .started = now - age, .owner = "bob"});
}

void Rig::pass(Duration time) {
  // Long waits take long strides, or a week would be slow.
  const Duration stride = time > 3h ? 100s : 10s;
  const Time end = now + time;
  for (Time beat = now; now < end;) {
    now = std::min({end, beat, std::max(now, engine->next_wake().value_or(end))});
    while (agenda_.next() <= now) agenda_.run_next();
    if (now >= beat) {
      for (const auto& [node, machine] : machines) heartbeat(node);
      beat = now + stride;
    }
    must(send(event::Tick{}));
  }
}

Placement& Rig::placed(const std::string& node) {
  return inventory->try_emplace(node_named(node), Placement{.node = node_named(node)}).first->second;
}

void Rig::rack_up(int racks, int size) {
  fleet_size = racks * size;
  for (int i = 0; i < fleet_size; ++i) {
    Placement& place = placed(fmt::format("n{}", i + 1));
    place.location = {"H1", std::string(1, static_cast<char>('A' + i / size)), std::to_string(i % size + 1)};
    place.network_switch = "leaf-" + place.location.rack;
  }
}

NodeState Rig::state(const std::string& node) { return engine->summary(node_named(node), now)->state; }

std::string Rig::waits_for(const std::string& node) { return engine->summary(node_named(node), now)->waiting_for; }

std::vector<std::string> Rig::outcomes() {
  std::vector<std::string> all;
  all.reserve(repairs.size());
  for (const auto& [id, repair] : repairs) all.push_back(fmt::format("{} {}", repair.action, repair.state));
  return all;
}

std::string Rig::story(std::optional<HistoryKind> kind) {
  std::string text;
  for (const HistoryEntry& entry : history) {
    if (!kind || entry.kind == *kind) text += fmt::format("{}: {}\n", entry.actor, entry.text);
  }
  return text;
}

}  // namespace gpumend
