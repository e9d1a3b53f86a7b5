#include "engine/node/evidence_collector.h"

#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/hosts.h"

namespace gpumend {
namespace {

constexpr std::size_t max_evidence_files = 32;

}  // namespace

bool EvidenceCollector::is_saved() {
  if (collection_.repair != open_repair().id) {
    const HostAccess host = access_to(fleet_, host_of(node_));
    const bool wanted = settings().evidence_timeout > Duration{};
    collection_ = {.repair = open_repair().id,
                   .deadline = now_ + settings().evidence_timeout,
                   .awaits_agent = wanted && health().collects && presence(fleet_, node_, now_) == Presence::reporting,
                   .awaits_bmc = wanted && !host.bmc.empty()};
    if (collection_.awaits_bmc) request(effect::ReadBmcLog{name(), collection_.repair, host});
  }
  if (!collection_.awaits_agent && !collection_.awaits_bmc) return true;
  if (now_ < collection_.deadline) {
    scheduler_.read_by(collection_.deadline);
    return false;
  }
  log_.write(HistoryKind::evidence,
             fmt::format("The {} did not hand over its evidence within {}", collection_.awaits_agent ? "agent" : "BMC",
                         format_duration(settings().evidence_timeout)));
  collection_.awaits_agent = collection_.awaits_bmc = false;
  source_ended();
  return true;
}

void EvidenceCollector::take(const event::Collected& event) {
  if (collection_.repair != event.repair || !(event.from_bmc ? collection_.awaits_bmc : collection_.awaits_agent))
    return;
  if (!event.text) {
    log_.write(HistoryKind::evidence,
               fmt::format("The {} could not be saved: {}", event.name, event.text.error().message));
  } else if (collection_.saved.size() < max_evidence_files && std::ranges::count(collection_.saved, event.name) == 0) {
    std::string text = printable_lines(*event.text, max_saved_evidence_bytes);
    out_.records().saved_evidence.push_back({0, name(), event.repair, now_, event.name, text.size(), std::move(text)});
    collection_.saved.push_back(event.name);
  }
  if (!event.from_bmc) return;
  collection_.awaits_bmc = false;
  source_ended();
}

void EvidenceCollector::agent_is_done(std::uint64_t repair) {
  if (collection_.repair == repair && std::exchange(collection_.awaits_agent, false)) source_ended();
}

void EvidenceCollector::source_ended() {
  if (collection_.awaits_agent || collection_.awaits_bmc) return;
  scheduler_.read_at(now_);
  if (collection_.saved.empty()) return;
  log_.write(HistoryKind::evidence, fmt::format("Saved {} before repair {}; see 'gpumend evidence {}'",
                                                join(collection_.saved, ", "), collection_.repair, name().str()));
}

}  // namespace gpumend
