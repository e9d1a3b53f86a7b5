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
  std::string state;                     // of whatever has one
  std::string serial;                    // of history
  std::uint64_t test = 0;                // of sweeps
  bool newest_first = false;             // `after` then leads to older ones
  std::vector<FormerName> former_names;  // of `node`, for its history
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
  std::string pin;  // of its certificate

  bool operator==(const Leader&) const = default;
};

// The lease, as it was last written.
struct LeaseRecord {
  Leader leader;
  std::int64_t stamp = 0;  // changes with each renewal; 0 if it was given up
  Duration left{};         // by the database's clock; negative once it has run out
};

// Several clocks at one moment. Two readings tell how much time has really passed between them.
struct ClockReading {
  Time time;  // the controller's calendar time
  std::string boot;
  Duration uptime{};
  // PostgreSQL's clock, and when that server started. Both are 0 with SQLite.
  Duration database_time{};
  std::int64_t database_started = 0;
};

// The settings in force among controllers that share a PostgreSQL. controller/config/shared_settings.h gives them their
// meaning.
struct StoredSettings {
  std::string record;
  std::string inventory;
};

// How one controller's configuration file stands to the settings in force.
struct SettingsStanding {
  std::string in_force;     // their digest; empty if there are none yet
  bool up_to_date = false;  // its file has matched them since they came into force
  bool led_last = false;
  bool was_in_force = false;  // the settings that its file has now were in force at some time
};

// An entry and its hash, which covers the whole history up to it.
struct HistoryEnd {
  std::uint64_t entry = 0;
  std::string hash;

  // "ENTRY:HASH"
  [[nodiscard]] static Result<HistoryEnd> parse(std::string_view text);
  bool operator==(const HistoryEnd&) const = default;
};

// Which store this is, and how far it has come.
struct StorePosition {
  std::string origin;  // the hash of the history's first entry; empty if there is none
  HistoryEnd end;
  std::string restored;  // differs with each restore; empty if there has been none

  bool operator==(const StorePosition&) const = default;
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
  // The same, but nothing if there is no store, and then it makes none.
  [[nodiscard]] static Result<std::optional<Store>> open_existing(const StoreAddress& address);
  // For reading beside a controller that runs. Nothing if there is no store yet. It migrates nothing.
  [[nodiscard]] static Result<std::optional<Store>> open_as_it_is(const StoreAddress& address);
  // The same, where there must be one.
  [[nodiscard]] static Result<Store> open_to_read(const StoreAddress& address);

  [[nodiscard]] Result<Snapshot> load();
  // Only the nodes and their health. It also works on a store that has not been migrated.
  [[nodiscard]] Result<Snapshot> load_nodes();
  [[nodiscard]] Result<FleetRecord> fleet();
  [[nodiscard]] Result<std::vector<StoredSuspension>> suspensions();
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
  // Commits a scratch table and drops it again. A small write can succeed on a full disk, and so proves nothing.
  [[nodiscard]] Result<> prove_room();

  [[nodiscard]] Result<std::vector<Repair>> repairs(const Query& query);
  [[nodiscard]] Result<std::vector<Ticket>> tickets(const Query& query);
  [[nodiscard]] Result<std::vector<Breaker>> breakers(const Query& query);
  [[nodiscard]] Result<std::vector<Fault>> faults_since(Time start);
  // Those that ended at this time or later, or have not.
  [[nodiscard]] Result<std::vector<Outage>> outages_since(Time start);
  [[nodiscard]] Result<std::vector<FabricFault>> fabric_faults(const Query& query);
  [[nodiscard]] Result<std::vector<FabricTest>> fabric_tests(const Query& query);
  [[nodiscard]] Result<std::vector<SweepRecord>> sweeps(const Query& query);

  // ---- saved_evidence.cpp. A list leaves their text out.
  [[nodiscard]] Result<std::vector<SavedEvidence>> saved_evidence(const Query& query);
  [[nodiscard]] Result<std::optional<SavedEvidence>> evidence_file(std::uint64_t id);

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

  [[nodiscard]] Result<bool> holds(const HistoryEnd& entry);
  // Known once this connection has written history.
  [[nodiscard]] const std::optional<HistoryEnd>& written_end() const { return history_end_; }

  // ---- continuity.cpp: what carries over a restart, a failover or a restore
  [[nodiscard]] Result<StorePosition> position();
  // Replaces any pause of the fleet. For a store that no engine has loaded. Returns the entry that it recorded.
  [[nodiscard]] Result<HistoryEntry> mark_restored(Time now, const std::string& actor, const std::string& reason);
  [[nodiscard]] Result<std::optional<ClockReading>> clock();
  // These two add the database's own clock to the reading.
  [[nodiscard]] Result<ClockReading> with_database_clock(ClockReading reading);
  [[nodiscard]] Result<> write_clock(const ClockReading& reading);

  // ---- settings.cpp, for PostgreSQL alone. `controller` is a name that lasts across its restarts.
  [[nodiscard]] Result<SettingsStanding> standing(const std::string& controller, const std::string& digest);
  [[nodiscard]] Result<StoredSettings> settings();
  [[nodiscard]] Result<> write_settings(const StoredSettings& settings, const std::string& digest);
  [[nodiscard]] Result<> write_last_leader(const std::string& controller);
  // Does nothing unless the settings in force have this digest. It is the only write that a standby makes.
  [[nodiscard]] Result<> write_up_to_date(const std::string& controller, const std::string& digest);

  // ---- access.cpp
  // Each node, with the digest of its credential.
  [[nodiscard]] Result<std::vector<std::pair<NodeName, std::string>>> credentials();
  // Empty if it has none.
  [[nodiscard]] Result<std::string> credential(const NodeName& node);
  [[nodiscard]] Result<> write_credential(const NodeName& node, const std::string& digest);
  [[nodiscard]] Result<std::vector<Token>> tokens();
  [[nodiscard]] Result<> write(const Token& token);

  // ---- lease.cpp, for PostgreSQL alone
  [[nodiscard]] Result<LeaseRecord> lease();
  // `ended` is the stamp of a lease that the caller knows to be over. Nothing is taken if it has been renewed since. It
  // first ends the old leader's connection, which may take until a later try.
  [[nodiscard]] Result<bool> take_lease(const Leader& self, Duration length, std::int64_t ended);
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
  [[nodiscard]] static Result<Store> prepare(std::unique_ptr<Database> database);
  [[nodiscard]] Result<> begin();
  [[nodiscard]] Result<> write_history(const std::vector<HistoryEntry>& entries);
  [[nodiscard]] Result<> write_rename(const Renamed& renamed);
  [[nodiscard]] Result<> write_history_end();
  [[nodiscard]] Result<> write_breakers();
  [[nodiscard]] Result<> write_saved_evidence(const std::vector<SavedEvidence>& saved_evidence);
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
