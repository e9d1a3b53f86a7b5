#include "engine/fleet/outputs.h"

#include "engine/writes.h"

namespace gpumend {

std::string because(const event::Actor& by) { return by.reason.empty() ? "" : ": " + by.reason; }

Reply require_write_access(const Policy& policy) {
  if (access_under(policy) == Access::read_write) return {};
  return refuse(Refusal::Kind::conflict, "the mode is observe, in which gpumend touches nothing");
}

HistoryEntry& Outputs::log(HistoryKind kind, std::string text, std::string_view actor) {
  return step_.history.emplace_back(
      HistoryEntry{.time = now_, .kind = kind, .actor = std::string(actor), .text = std::move(text)});
}

void Outputs::request(Effect effect, Access access) {
  if (access == Access::read_only && guard_of(effect) != nullptr) {
    page("gpumend was about to change something that it only observes, and did not. This is a bug; please report it");
    return;
  }
  step_.effects.push_back(std::move(effect));
}

void Outputs::skip_id(std::uint64_t FleetRecord::* counter, std::uint64_t id) {
  counters_.*counter = std::max(counters_.*counter, id);
}

void announces_ticket(HistoryEntry& entry, const Ticket& ticket) {
  entry.topic = Topic::ticket;
  entry.ticket = ticket.id;
}

}  // namespace gpumend
