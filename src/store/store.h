#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "engine/state.h"
#include "model/delivery.h"
#include "store/sqlite.h"

namespace gpumend {

// A page of a list. Empty filters match everything.
struct Query {
  std::uint64_t after = 0;  // an id
  std::size_t limit = 1000;
  std::string node;
  std::string state;          // of whatever has one
  std::string serial;         // of history
  std::uint64_t test = 0;     // of sweeps
  bool newest_first = false;  // `after` then leads to older ones
};

// The controller's durable memory. Writes gather in one transaction, which reads already see, until
// `commit`. For one thread at a time.
class Store {
 public:
  [[nodiscard]] static Result<Store> open(const std::filesystem::path& path);

  // For reading beside a controller that runs. It refuses a format that would have to be migrated.
  [[nodiscard]] static Result<Store> open_as_it_is(const std::filesystem::path& path);

  [[nodiscard]] Result<Snapshot> load();
  // Nodes by the digests of their credentials.
  [[nodiscard]] Result<std::map<std::string, NodeName>> credentials();

  [[nodiscard]] Result<Inventory> inventory();

  [[nodiscard]] Result<> write(const Step& step);
  [[nodiscard]] Result<> write_credential(const NodeName& node, const std::string& digest);
  // Replaces the one that came through the API.
  [[nodiscard]] Result<> write_inventory(const Inventory& inventory);
  // Returns once the writes would survive a loss of power.
  [[nodiscard]] Result<> commit();
  void roll_back();

  [[nodiscard]] Result<std::vector<Repair>> repairs(const Query& query);
  [[nodiscard]] Result<std::vector<Ticket>> tickets(const Query& query);
  [[nodiscard]] Result<std::vector<HistoryEntry>> history(const Query& query);
  [[nodiscard]] Result<std::vector<Breaker>> breakers(const Query& query);
  [[nodiscard]] Result<std::vector<Fault>> faults_since(Time start);
  // Those that ended at this time or later, or have not.
  [[nodiscard]] Result<std::vector<Outage>> outages_since(Time start);
  [[nodiscard]] Result<std::vector<FabricFault>> fabric_faults(const Query& query);
  [[nodiscard]] Result<std::vector<FabricTest>> fabric_tests(const Query& query);
  [[nodiscard]] Result<std::vector<SweepRecord>> sweeps(const Query& query);

  // ---- exhibits.cpp. A list leaves their text out.
  [[nodiscard]] Result<std::vector<Exhibit>> exhibits(const Query& query);
  [[nodiscard]] Result<std::optional<Exhibit>> exhibit(std::uint64_t id);

  // ---- outbox.cpp
  // One with no id is added.
  [[nodiscard]] Result<> write(const Delivery& delivery);
  [[nodiscard]] Result<std::vector<Delivery>> deliveries(const Query& query);
  // The oldest that is pending, with the reference that its tracker gave for its ticket.
  [[nodiscard]] Result<std::optional<Delivery>> next_delivery(const std::string& target);

 private:
  [[nodiscard]] Result<> write_exhibits(const std::vector<Exhibit>& exhibits);
  explicit Store(Sqlite database) : database_(std::move(database)) {}
  [[nodiscard]] Result<> begin();
  [[nodiscard]] Result<> write_experience(const Step& step);
  [[nodiscard]] Result<> load_fabric(FabricRecords& fabric);
  [[nodiscard]] Result<> write_fabric(const FabricChanges& changes);

  Sqlite database_;
};

}  // namespace gpumend
