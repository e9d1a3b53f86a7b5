// What an action of several steps may leave behind when it is cut short.

#include "engine/fleet/hosts.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

// In the scheduler's fastest polls.
constexpr int between_power_checks = 5;

}  // namespace

effect::Act Lifecycle::current_act() {
  const Issued& issued = incident().issued;
  return {node_.name,
          repair().id,
          repair().action,
          repair().component,
          incident().cordon.reason,
          issued.deadline,
          issued.spare,
          access_to(fleet_, host_of(whole_)),
          issued.log.boot};
}

// An executor that turns the machine off and on may have been cut short between the two. The power can take a while
// to fall, so one look is not enough.
void Lifecycle::watch_power() {
  const Issued& issued = incident().issued;
  if (!issued.switches || live_.acting || issued.outcome == ActionOutcome::done) return;
  if (now_ >= live_.next_power_check) {
    live_.next_power_check = now_ + stall_limit;  // or sooner, once this one has answered
    step_.effects.emplace_back(effect::PowerOn{current_act()});
  }
  wake_by(live_.next_power_check);
}

void Lifecycle::power_checked(const event::PowerChecked& event) {
  live_.next_power_check = now_ + between_power_checks * fleet_.settings.fastest_poll;
  live_.power_problem = event.was_off ? "" : event.was_off.error().message;
  if (event.was_off.value_or(false))
    log(HistoryKind::action, fmt::format("Repair {} had left the machine off, so it was turned on", event.repair));
}

void Lifecycle::undo_preparations() {
  if (incident().issued.switches && loses_data(repair().action))
    step_.effects.emplace_back(effect::Undo{current_act()});
}

void Lifecycle::undone(const event::Undone& event) {
  if (event.result) return;
  const std::string warning = fmt::format(
      "What repair {} made ready could not be taken back, so the next start may wipe the node or run it twice: {}",
      event.repair, event.result.error().message);
  page(warning);
  if (!node_.incident) return;
  incident().doubt = warning;
  incident().last_failure = warning;
  if (std::optional<Ticket>& ticket = incident().ticket; ticket && ticket->state == TicketState::open) {
    ticket->instructions.insert(std::min(ticket->notice.size(), ticket->instructions.size()),
                                fmt::format(" {}.", warning));
    step_.tickets.push_back(*ticket);
  }
}

}  // namespace gpumend
