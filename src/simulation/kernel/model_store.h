#pragma once

#include "engine/state.h"

namespace gpumend::sim {

// The controller's store, in memory. A copy of it is a backup.
class ModelStore {
 public:
  void write(const Step& step);
  // Every record passes through the real store's codec. Fails if one does not come out as it went in.
  [[nodiscard]] Result<Snapshot> load() const;

  Duration clock_error{};  // that the stored times have in them
  FleetRecord fleet;
  std::map<std::uint64_t, Suspension> suspensions;
  std::map<NodeName, NodeRecord> nodes;
  std::map<NodeName, PackedHealth> health;
  // Of these four, only those that are open.
  std::map<std::uint64_t, Repair> repairs;
  std::map<std::uint64_t, Ticket> tickets;
  std::map<std::uint64_t, Breaker> breakers;
  std::map<std::uint64_t, FabricTest> fabric_tests;
  std::map<std::uint64_t, FabricFault> fabric_faults;

 private:
  std::map<std::pair<std::string, std::string>, Track> tracks_;
  std::map<std::string, Checkpoint> checkpoints_;
  Links links_;
  std::map<std::string, Coverage> coverage_;
};

}  // namespace gpumend::sim
