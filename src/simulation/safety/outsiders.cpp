// Those whose word counts for less than an agent's: detectors, users, and strangers with the enrolment token.

#include "simulation/safety/world.h"

namespace gpumend::sim {
namespace {

std::vector<RepairRequest> on_the_node(const Machine& machine) {
  std::vector<RepairRequest> requests = machine.requests;
  std::erase_if(requests, [](const RepairRequest& each) { return !each.on_the_node(); });
  return requests;
}

}  // namespace

void World::detect() {
  constexpr std::array detectors{"unknown", "checked", "approved", "trusted"};
  constexpr std::array asks{"validate", "reboot", "power-cycle", "ticket"};
  constexpr std::array channels{RequestChannel::call, RequestChannel::alert, RequestChannel::condition};
  count("requests of detectors");
  Machine& machine = fallible();
  const RepairRequest request{.detector = dice_.one_of(detectors),
                              .key = std::to_string(++requests_),
                              .channel = dice_.one_of(channels),
                              .asks = dice_.one_of(asks),
                              .reason = "simulated"};
  if (request.standing()) {
    machine.requests.push_back(request);
    after(dice_.between(1min, 30min), [this, &machine] { withdraw(machine); });
  }
  deliver(request.on_the_node() ? Event(event::RequestsSeen{machine.name, on_the_node(machine)})
                                : Event(event::Requested{machine.name, request}));
}

// A detector goes on saying so until the controller has heard it.
void World::withdraw(Machine& machine) {
  std::erase_if(machine.requests, [&](const RepairRequest& each) {
    return deliver(each.on_the_node() ? Event(event::RequestsSeen{machine.name, {}})
                                      : Event(event::RequestWithdrawn{machine.name, each}));
  });
}

// A user blames any node for a job's failure, rightly or not.
void World::submit() {
  count("submissions");
  const NodeName& node = dice_.one_of(scenario_.nodes);
  if (dice_.percent(30)) {
    deliver(event::JobUnexplained{"1", {node}});
    return;
  }
  // Or would have another user's job evicted sooner.
  for (const auto& [name, machine] : truth_.machines) {
    if (machine.status.cordoned && !machine.status.jobs.empty())
      deliver(event::JobCheckpointed{machine.status.jobs.front().id, false, "another user"});
  }
  const Signal& said = dice_.one_of(fault_kinds()).signal;
  deliver(event::Submitted{node,
                           "1",
                           "user",
                           {.signature = said.signature,
                            .verdict = Verdict::faulty,
                            .ladder = {Action::reprovision, Action::ticket},
                            .component = said.component,
                            .summary = said.text,
                            .evidence = {said}}});
}

// Someone with the enrolment token claims to be a node, and by preference one that is out. While a repair has left the
// way open nobody could tell them from its agent, so they try at all other times.
void World::impersonate() {
  const Machine* target = &fallible();
  for (const auto& [name, machine] : truth_.machines) {
    if (machine.status.cordoned && !checker_.may_enrol(name)) target = &machine;
  }
  if (checker_.may_enrol(target->name)) return;
  count("strangers");
  if (!deliver(event::Enrol{target->name, {"stranger", 0}})) deliver(event::EnrolmentRefused{target->name, "stranger"});
}

}  // namespace gpumend::sim
