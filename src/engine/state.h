#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/boxed.h"
#include "engine/event.h"
#include "engine/state/node_record.h"
#include "engine/state/packed_health.h"
#include "model/effect.h"
#include "model/scope.h"
#include "policy/track_record.h"

// What the engine is loaded from, and what each of its steps gives back to be stored.
namespace gpumend {

// A pause, an exclusion or a maintenance window, as one row of the store. Ids rise in the order of booking.
struct StoredSuspension {
  std::uint64_t id = 0;
  Suspension suspension;
};

struct FleetRecord {
  std::uint64_t incidents = 0;  // the last id given, as are the rest of these counts
  std::uint64_t repairs = 0;
  std::uint64_t tickets = 0;
  std::uint64_t tasks = 0;
  std::uint64_t breakers = 0;
  std::uint64_t fabric_faults = 0;
  std::uint64_t fabric_tests = 0;
  std::uint64_t sweeps = 0;
  Time breaker_closed;  // faults up to here are not counted again after a restart
  std::vector<Mute> mutes;
  bool restored = false;       // from a backup, and no controller has started on it since
  bool ever_restored = false;  // if so, a node that seems new may have a cordon of gpumend's

  // The record has come out of a backup, and what was done in the last `lost` is not in it. People still hold tickets
  // and pages from that time, and 'gpumend done 7' must not reach another ticket. An agent would take a new task for
  // the one that it has just run. So the ids leap past any that can have been given: one for each second, and a
  // thousand more.
  void mark_restored(Duration lost) {
    restored = true;
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(std::max(lost, Duration())).count();
    for (std::uint64_t* last_id : {&repairs, &tickets, &tasks, &fabric_faults})
      *last_id += 1000 + static_cast<std::uint64_t>(seconds);
  }

  bool operator==(const FleetRecord&) const = default;
};

struct FabricRecords {
  std::vector<Link> links;
  std::vector<FabricFault> faults;
  std::vector<FabricTest> tests;
  std::vector<Coverage> coverage;
};

struct FabricChanges : FabricRecords {
  std::vector<std::string> links_dropped;
  std::vector<SweepRecord> sweeps;
  std::vector<SweepVerdict> verdicts;

  [[nodiscard]] bool empty() const {
    return links.empty() && faults.empty() && tests.empty() && coverage.empty() && links_dropped.empty() &&
           sweeps.empty() && verdicts.empty();
  }
};

struct Snapshot {
  FleetRecord fleet;
  std::vector<NodeRecord> nodes;
  std::vector<Breaker> breakers;  // the open ones
  std::vector<Track> tracks;
  std::vector<Checkpoint> checkpoints;
  std::vector<PackedHealth> health;
  FabricRecords fabric;  // with the tests that have not ended, and the latest closed faults too
  std::vector<StoredSuspension> suspensions;
};

// The repairs, tickets, faults, outages and saved evidence of one name go to another. The history is never changed.
struct Renamed {
  NodeName from;
  NodeName to;
};

// What one event changed. Store all of it in one transaction, and only then carry out the effects.
struct Step {
  std::optional<FleetRecord> fleet;
  std::vector<StoredSuspension> suspensions;
  std::vector<std::uint64_t> suspensions_dropped;
  std::vector<NodeRecord> nodes;
  std::vector<Renamed> renames;
  std::vector<PackedHealth> health;
  std::vector<Repair> repairs;
  std::vector<Ticket> tickets;
  std::vector<Ticket> judged_tickets;  // changed in a way that no tracker is told of
  std::vector<Outage> outages;
  std::vector<Breaker> breakers;
  std::vector<Track> tracks;
  std::vector<Checkpoint> checkpoints;
  std::vector<Fault> faults;
  std::vector<SavedEvidence> saved_evidence;
  FabricChanges fabric;
  std::vector<HistoryEntry> history;
  std::vector<Effect> effects;
  std::vector<Move> moves;  // between phases; not stored

  [[nodiscard]] bool writes() const {
    return fleet || !nodes.empty() || !health.empty() || !repairs.empty() || !tickets.empty() || !breakers.empty() ||
           !tracks.empty() || !checkpoints.empty() || !faults.empty() || !saved_evidence.empty() || !fabric.empty() ||
           !history.empty() || !judged_tickets.empty() || !outages.empty() || !suspensions.empty() ||
           !suspensions_dropped.empty();
  }
};

}  // namespace gpumend
