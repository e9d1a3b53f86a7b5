#include "simulation/kernel/model_store.h"

#include "codec/codec.h"
#include "engine/state_fields.h"

namespace gpumend::sim {
namespace {

template <class Record>
void keep_if(bool open, std::map<std::uint64_t, Record>& table, const Record& record) {
  if (open) {
    table.insert_or_assign(record.id, record);
  } else {
    table.erase(record.id);
  }
}

template <class Record>
Result<Record> through_codec(const Record& record) {
  const std::string text = codec::encode(record);
  Result<Record> read = codec::decode<Record>(text, codec::Trust::own);
  if constexpr (std::equality_comparable<Record>) {
    if (read && *read != record) return fail("a member of this record is not stored: {}", text);
  }
  return read;
}

}  // namespace

void ModelStore::write(const Step& step) {
  if (step.fleet) fleet = *step.fleet;
  for (const std::uint64_t id : step.suspensions_dropped) suspensions.erase(id);
  for (const StoredSuspension& each : step.suspensions) suspensions[each.id] = each.suspension;
  for (const NodeRecord& each : step.nodes) nodes[each.name] = each;
  for (const Repair& each : step.repairs) keep_if(!each.ended, repairs, each);
  for (const Ticket& each : step.tickets) keep_if(each.state == TicketState::open, tickets, each);
  for (const Ticket& each : step.judged_tickets) keep_if(each.state == TicketState::open, tickets, each);
  for (const Breaker& each : step.breakers) keep_if(each.state == BreakerState::open, breakers, each);
  for (const PackedHealth& each : step.health) health[each.node] = each;
  for (const Track& each : step.tracks) tracks_[{each.signature, each.model}] = each;
  for (const Checkpoint& each : step.checkpoints) checkpoints_[each.job] = each;
  for (const std::string& id : step.fabric.links_dropped) links_.erase(id);
  for (const Link& each : step.fabric.links) links_[each.id()] = each;
  for (const Coverage& each : step.fabric.coverage) coverage_[each.name] = each;
  for (const FabricFault& each : step.fabric.faults) fabric_faults[each.id] = each;
  for (const FabricTest& each : step.fabric.tests) keep_if(!each.ended, fabric_tests, each);
}

Result<Snapshot> ModelStore::load() const {
  Snapshot snapshot;
  Result<> read = through_codec(fleet).map([&](FleetRecord record) { snapshot.fleet = std::move(record); });
  const auto read_all = [&](const auto& table, auto& records) {
    for (const auto& [key, stored] : table) {
      if (read) read = through_codec(stored).map([&](auto record) { records.push_back(std::move(record)); });
    }
  };
  read_all(nodes, snapshot.nodes);
  read_all(breakers, snapshot.breakers);
  read_all(tracks_, snapshot.tracks);
  read_all(links_, snapshot.fabric.links);
  read_all(coverage_, snapshot.fabric.coverage);
  read_all(fabric_faults, snapshot.fabric.faults);
  read_all(fabric_tests, snapshot.fabric.tests);
  for (const auto& [id, stored] : suspensions) {
    if (read)
      read = through_codec(stored).map(
          [&, key = id](const Suspension& each) { snapshot.suspensions.push_back({key, each}); });
  }
  for (const auto& [name, packed] : health) snapshot.health.push_back(packed);
  for (const auto& [job, checkpoint] : checkpoints_) snapshot.checkpoints.push_back(checkpoint);
  if (!read) return failure(read);
  return snapshot;
}

}  // namespace gpumend::sim
