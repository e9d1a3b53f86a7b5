#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/state.h"
#include "model/delivery.h"
#include "model/token.h"
#include "platform/secret.h"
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

struct StoreAddress {
  std::filesystem::path file;  // SQLite's. With PostgreSQL, a restore keeps a draft beside it
  // PostgreSQL's URL, if that is the store.
  std::variant<std::monostate, std::string, SecretSource> url;
  std::optional<SecretSource> password;

  [[nodiscard]] bool shared() const { return url.index() > 0; }
  bool operator==(const StoreAddress&) const = default;
};

// A controller, as the others reach it.
struct Leader {
  std::string holder;  // differs at each start
  std::string url;
  std::string pin;     // of its certificate
  std::string policy;  // a digest of the one that it has in force

  bool operator==(const Leader&) const = default;
};

// An entry and its hash, which covers the whole history up to it.
struct HistoryEnd {
  std::uint64_t entry = 0;
  std::string hash;

  // "ENTRY:HASH"
  [[nodiscard]] static Result<HistoryEnd> parse(std::string_view text);
  bool operator==(const HistoryEnd&) const = default;
};

struct Audit {
  HistoryEnd end;
  std::string problem;  // the first, or empty
};

// What waits for someone.
struct OpenCounts {
  std::int64_t approvals = 0;
  std::int64_t tickets = 0;
  std::int64_t breakers = 0;
  std::int64_t messages = 0;
};

// The controller's durable memory. Writes gather in one transaction, which reads already see, until
// `commit`. For one thread at a time, and one writer.
class Store {
 public:
  // How long PostgreSQL may make no progress.
  static constexpr Duration short_patience = 5s;
  static constexpr Duration long_patience = 2min;

  [[nodiscard]] static Result<Store> open(const StoreAddress& address, Duration patience = short_patience);
  // For reading beside a controller that runs. Nothing if there is no store yet. It refuses a format that would have
  // to be migrated.
  [[nodiscard]] static Result<std::optional<Store>> open_as_it_is(const StoreAddress& address);
  // The same, where there must be one.
  [[nodiscard]] static Result<Store> open_to_read(const StoreAddress& address);

  [[nodiscard]] Result<Snapshot> load();
  [[nodiscard]] Result<FleetRecord> fleet();
  [[nodiscard]] Result<std::size_t> count_nodes();
  [[nodiscard]] Result<OpenCounts> count_open();
  [[nodiscard]] Result<Inventory> inventory();

  [[nodiscard]] Result<> write(const Step& step);
  // Replaces the one that came through the API.
  [[nodiscard]] Result<> write_inventory(const Inventory& inventory);
  [[nodiscard]] bool has_writes() const { return database_->in_transaction(); }
  // Returns once the writes would survive a loss of power.
  [[nodiscard]] Result<> commit();
  void roll_back();

  [[nodiscard]] Result<std::vector<Repair>> repairs(const Query& query);
  [[nodiscard]] Result<std::vector<Ticket>> tickets(const Query& query);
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

  // ---- history.cpp
  [[nodiscard]] Result<std::vector<HistoryEntry>> history(const Query& query);
  // Checks every hash, and that the history still holds `anchor`. No write may be waiting.
  [[nodiscard]] Result<Audit> audit(const std::optional<HistoryEnd>& anchor);

  // ---- access.cpp
  // Each node, with the digest of its credential.
  [[nodiscard]] Result<std::vector<std::pair<NodeName, std::string>>> credentials();
  [[nodiscard]] Result<> write_credential(const NodeName& node, const std::string& digest);
  [[nodiscard]] Result<std::vector<Token>> tokens();
  [[nodiscard]] Result<> write(const Token& token);

  // ---- lease.cpp, for PostgreSQL alone
  // Whoever has a lease that has not run out.
  [[nodiscard]] Result<std::optional<Leader>> leader();
  // Unless another's still runs. It first ends the old leader's connection, which may take until a later try.
  [[nodiscard]] Result<bool> take_lease(const Leader& self, Duration length);
  // A write like any other. A length of 0 gives the lease up.
  [[nodiscard]] Result<> renew_lease(const Leader& self, Duration length);
  // As the server sees this connection; empty over a local socket.
  [[nodiscard]] Result<std::string> own_address();

  // ---- backup.cpp
  // Writes one moment of a store that may be in use to a new file, whole or not at all, and audits that.
  [[nodiscard]] static Result<Audit> back_up(const StoreAddress& address, const std::filesystem::path& file);
  // Fills an empty store of either kind. Nothing lasts until the caller commits.
  [[nodiscard]] static Result<Store> restore(const std::filesystem::path& file, const StoreAddress& address);

 private:
  explicit Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}
  [[nodiscard]] static Result<std::unique_ptr<Database>> connect(const StoreAddress& address, IfAbsent if_absent,
                                                                 Duration patience);
  [[nodiscard]] Result<> begin();
  [[nodiscard]] Result<> write_history(const std::vector<HistoryEntry>& entries);
  [[nodiscard]] Result<> write_history_end();
  [[nodiscard]] Result<> write_breakers();
  [[nodiscard]] Result<> write_exhibits(const std::vector<Exhibit>& exhibits);
  [[nodiscard]] Result<> write_experience(const Step& step);
  [[nodiscard]] Result<> load_fabric(FabricRecords& fabric);
  [[nodiscard]] Result<> write_fabric(const FabricChanges& changes);

  std::unique_ptr<Database> database_;
  std::optional<HistoryEnd> history_end_;  // once it has been read
  bool history_grew_ = false;
  // Each fault of a burst changes its breaker, which lists them all. So that is written once, before a read or the
  // commit.
  std::map<std::uint64_t, Breaker> breakers_due_;
};

}  // namespace gpumend
