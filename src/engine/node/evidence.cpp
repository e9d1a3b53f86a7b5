// Evidence is saved just before the action that could destroy it. A source that fails delays it, and never stops it.

#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/hosts.h"
#include "engine/node/node_step.h"

namespace gpumend {
namespace {

constexpr std::size_t max_evidence_files = 32;

}  // namespace

bool Lifecycle::evidence_is_saved() {
  Collection& collection = live_.collection;
  if (collection.repair != repair().id) {
    const HostAccess host = access_to(fleet_, host_of(whole_));
    const bool wanted = fleet_.settings.evidence_timeout > Duration{};
    collection = {.repair = repair().id,
                  .deadline = now_ + fleet_.settings.evidence_timeout,
                  .awaits_agent = wanted && health().collects && presence(fleet_, whole_, now_) == Presence::reporting,
                  .awaits_bmc = wanted && !host.bmc.empty()};
    if (collection.awaits_bmc) step_.effects.emplace_back(effect::ReadBmcLog{node_.name, collection.repair, host});
  }
  if (!collection.awaits_agent && !collection.awaits_bmc) return true;
  if (now_ < collection.deadline) {
    live_.next_look = std::min(live_.next_look, collection.deadline);
    return false;
  }
  log(HistoryKind::evidence,
      fmt::format("The {} did not hand over its evidence within {}", collection.awaits_agent ? "agent" : "BMC",
                  format_duration(fleet_.settings.evidence_timeout)));
  collection.awaits_agent = collection.awaits_bmc = false;
  source_ended();
  return true;
}

void Lifecycle::collected(const event::Collected& event) {
  Collection& collection = live_.collection;
  if (collection.repair != event.repair || !(event.from_bmc ? collection.awaits_bmc : collection.awaits_agent)) return;
  if (!event.text) {
    log(HistoryKind::evidence, fmt::format("The {} could not be saved: {}", event.name, event.text.error().message));
  } else if (collection.saved.size() < max_evidence_files && std::ranges::count(collection.saved, event.name) == 0) {
    std::string text = printable_lines(*event.text, max_saved_evidence_bytes);
    step_.saved_evidence.push_back({0, node_.name, event.repair, now_, event.name, text.size(), std::move(text)});
    collection.saved.push_back(event.name);
  }
  if (!event.from_bmc) return;
  collection.awaits_bmc = false;
  source_ended();
}

void Lifecycle::agent_collected(std::uint64_t repair) {
  if (live_.collection.repair == repair && std::exchange(live_.collection.awaits_agent, false)) source_ended();
}

void Lifecycle::source_ended() {
  const Collection& collection = live_.collection;
  if (collection.awaits_agent || collection.awaits_bmc) return;
  live_.next_look = now_;
  if (collection.saved.empty()) return;
  log(HistoryKind::evidence, fmt::format("Saved {} before repair {}; see 'gpumend evidence {}'",
                                         join(collection.saved, ", "), collection.repair, node_.name.str()));
}

}  // namespace gpumend
