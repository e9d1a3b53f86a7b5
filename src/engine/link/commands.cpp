// What operators can tell the controller about the fabric.

#include <algorithm>

#include "base/text.h"
#include "engine/link/care.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

constexpr std::size_t max_queued = 16;
// Users can ask for this, through a job's log.
constexpr Duration between_job_sweeps = 1h;

Reply refuse_to_act() { return refuse(Kind::conflict, "the mode is observe, in which gpumend touches nothing"); }

}  // namespace

FabricFault* FabricCare::with_repair(std::uint64_t id) {
  for (auto& [key, fault] : fabric_.faults) {
    if (fault.repair && fault.repair->id == id) return &fault;
  }
  return nullptr;
}

FabricFault* FabricCare::with_ticket(std::uint64_t id) {
  for (auto& [key, fault] : fabric_.faults) {
    if (fault.ticket && fault.ticket->id == id) return &fault;
  }
  return nullptr;
}

Reply FabricCare::approve(FabricFault& fault, const event::Approve& event) {
  if (policy().mode == Mode::observe || !fault.repair) return refuse_to_act();
  Repair& repair = *fault.repair;
  if (event.expected && *event.expected != repair.action)
    return refuse(Kind::conflict, "repair {} is now a {}, not a {}", repair.id, repair.action, *event.expected);
  if (repair.state != RepairState::awaiting_approval)
    return refuse(Kind::conflict, "repair {} is already {}, so it needs no approval", repair.id, repair.state);
  if (event.instead == Action::ticket) return reject(fault, event.by);
  if (event.instead && *event.instead != repair.action)
    return refuse(Kind::invalid, "repair {} is of a link, and only a ticket can take its place", repair.id);
  repair.approved_by = event.by.actor;
  repair.state = RepairState::waiting;
  repair.deadline.reset();
  step_.repairs.push_back(repair);
  log(fault, HistoryKind::approval,
      fmt::format("Approved repair {} ({}){}", repair.id, repair.action, because(event.by)), event.by.actor);
  enter(fault, FabricFaultState::planning);
  return {};
}

Reply FabricCare::reject(FabricFault& fault, const event::Actor& by) {
  if (policy().mode == Mode::observe || !fault.repair) return refuse_to_act();
  const Repair repair = *fault.repair;
  if (repair.issued) return refuse(Kind::conflict, "repair {} has been issued, and cannot be taken back", repair.id);
  log(fault, HistoryKind::approval, fmt::format("Rejected repair {} ({}){}", repair.id, repair.action, because(by)),
      by.actor);
  fault.left_up = fmt::format("{} rejected its {}", by.actor, repair.action);
  end_repair(fault, RepairState::cancelled, "rejected by " + by.actor, by.actor);
  open_ticket(fault);
  return {};
}

Reply FabricCare::finish_ticket(FabricFault& fault, const event::Actor& by) {
  if (policy().mode == Mode::observe || !fault.ticket) return refuse_to_act();
  if (fault.state != FabricFaultState::awaiting_technician)
    return refuse(Kind::conflict, "ticket {} is already done", fault.ticket->id);
  log(fault, HistoryKind::ticket, fmt::format("Ticket {} is done{}. Validating", fault.ticket->id, because(by)),
      by.actor);
  end_ticket(fault, TicketState::done);
  for (const std::string& id : fault.links) fabric_.watch.forget(id);
  if (fault.link) {
    fabric_.optics.erase(fault.link->near.str());
    fabric_.optics.erase(fault.link->far.str());
  }
  enter(fault, FabricFaultState::validating);
  return {};
}

Reply FabricCare::dismiss(const event::DismissFabricFault& event) {
  const auto found = fabric_.faults.find(event.fault);
  if (found == fabric_.faults.end()) {
    const bool existed = event.fault > 0 && event.fault <= fleet_.record.fabric_faults;
    return existed ? refuse(Kind::conflict, "fault {} is already closed", event.fault)
                   : refuse(Kind::not_found, "there is no fault {}", event.fault);
  }
  FabricFault& fault = found->second;
  if (fault.state == FabricFaultState::repairing)
    return refuse(Kind::conflict, "fault {} has a repair under way; wait for it to end", fault.id);
  if (fault.disabled && policy().mode == Mode::observe) return refuse_to_act();
  const std::string outcome = "dismissed by " + event.by.actor + because(event.by);
  // A second try gives up on enabling the port.
  if (!std::exchange(fault.dismissed, true) && fault.disabled) {
    end_ticket(fault, TicketState::cancelled);
    log(fault, HistoryKind::release, fmt::format("Fault {} is dismissed, and its port is to be enabled", fault.id),
        event.by.actor);
    fault.outcome = outcome;
    enter(fault, FabricFaultState::validating);
    return {};
  }
  if (fault.disabled) {
    log(fault, HistoryKind::page,
        fmt::format("Fault {} was dismissed twice, so gpumend gives up on enabling {}. It stays disabled until you "
                    "enable it",
                    fault.id, fault.port.str()));
  }
  // What is dark is meant to be gone.
  Links kept = fabric_.links;
  std::erase_if(kept, [&](const auto& each) {
    const Link& link = each.second;
    const bool of_switch = fault.signature == "switch-down" &&
                           (link.near.device == fault.device.str() || link.far.device == fault.device.str());
    return link.state != LinkState::up && (of_switch || std::ranges::count(fault.links, each.first) > 0);
  });
  set_links(std::move(kept));
  close(fault, outcome, event.by.actor);
  return {};
}

Reply FabricCare::test(const event::TestFabric& event) {
  if (!settings().sweeps) return refuse(Kind::conflict, "there is no 'sweep' under 'fabric' in the configuration");
  if (policy().mode == Mode::observe) return refuse_to_act();
  if (const Suspension* order = order_on("fleet"))
    return refuse(Kind::conflict, "the fleet is under {}'s {}", order->actor, order->kind);
  if (fabric_.queue.size() >= max_queued) return refuse(Kind::conflict, "{} tests are waiting already", max_queued);
  std::vector<std::string> unknown;
  for (const NodeName& name : event.nodes) {
    if (!fleet_.knows(name) && fabric_.graph.links_of(name).empty()) unknown.push_back(name.str());
  }
  if (!unknown.empty()) return refuse(Kind::not_found, "the fleet has no node named {}", some_of(unknown));
  const FabricTest& test =
      fabric_.queue.emplace_back(FabricTest{.id = ++fleet_.record.fabric_tests,
                                            .reason = "asked for by " + event.by.actor + because(event.by),
                                            .nodes = event.nodes,
                                            .created = now_});
  step_.fabric.tests.push_back(test);
  log(HistoryKind::validation, fmt::format("Asked for test {} of the fabric{}", test.id, because(event.by)),
      event.by.actor);
  fabric_.next_idle_look = now_;
  return {};
}

void FabricCare::job_unexplained(const event::JobUnexplained& event) {
  if (!settings().sweeps || policy().mode == Mode::observe) return;
  for (const NodeName& name : event.nodes) {
    const auto last = fabric_.attempted.find(name);
    if (fleet_.knows(name) && (last == fabric_.attempted.end() || now_ >= last->second + between_job_sweeps))
      fabric_.want(name, fmt::format("job {} failed, and its logs do not say why", event.job), now_);
  }
}

}  // namespace gpumend
