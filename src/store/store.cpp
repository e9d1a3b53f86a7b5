#include "store/store.h"

#include "store/migrations.h"
#include "store/rows.h"
#include "store/state_fields.h"

namespace gpumend {
namespace {

constexpr Duration checkpoints_kept = 7 * 24h;

template <class T>
Result<> write_all(Sqlite& database, std::string_view table, const std::vector<T>& records) {
  for (const T& record : records) {
    auto written = database.run(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?, ?, ?)", table),
                                {integer(record.id), record.node.str(), name_of(record.state), wire::encode(record)});
    if (!written) return written;
  }
  return {};
}

}  // namespace

Result<Store> Store::open(const std::filesystem::path& path) {
  auto database = Sqlite::open(path);
  if (!database) return failure(database);
  const auto ready = migrate(*database, migrations()).and_then([&] {
    return database->script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  });
  if (!ready) return failure(ready);
  return Store(std::move(*database));
}

Result<Store> Store::open_as_it_is(const std::filesystem::path& path) {
  auto database = Sqlite::open(path);
  if (!database) return failure(database);
  const auto ready =
      database->script("PRAGMA query_only = ON").and_then([&] { return migrate(*database, migrations()); });
  if (!ready) return failure(ready);
  return Store(std::move(*database));
}

Result<Snapshot> Store::load() {
  Snapshot snapshot;
  std::vector<FleetRecord> fleet;
  Result<> read = database_.run("SELECT record FROM fleet", {}, append_to(fleet));
  if (read) read = database_.run("SELECT record FROM nodes", {}, append_to(snapshot.nodes));
  if (read) read = database_.run("SELECT record FROM breakers WHERE state = 'open'", {}, append_to(snapshot.breakers));
  if (read) read = database_.run("SELECT record FROM health", {}, append_to(snapshot.health));
  if (read) read = database_.run("SELECT record FROM tracks", {}, append_to(snapshot.tracks));
  if (read) {
    read = database_.run("SELECT job, time, local FROM checkpoints", {}, [&](const Sqlite::Row& row) {
      snapshot.checkpoints.push_back({std::string(row.text(0)), Time(Duration(row.number(1))), row.number(2) != 0});
      return Result<>();
    });
  }
  if (read) read = load_fabric(snapshot.fabric);
  if (!read) return failure(read);
  if (!fleet.empty()) snapshot.fleet = std::move(fleet.front());
  return snapshot;
}

Result<std::map<std::string, NodeName>> Store::credentials() {
  std::map<std::string, NodeName> nodes;
  const auto read = database_.run("SELECT digest, node FROM credentials", {}, [&](const Sqlite::Row& row) {
    return NodeName::parse(row.text(1)).map([&](const NodeName& node) { nodes.emplace(row.text(0), node); });
  });
  if (!read) return failure(read);
  return nodes;
}

Result<> Store::begin() { return database_.in_transaction() ? Result<>() : database_.run("BEGIN IMMEDIATE"); }

Result<> Store::write(const Step& step) {
  if (!step.writes()) return {};
  Result<> written = begin();
  if (written && step.fleet) {
    written = database_.run("INSERT OR REPLACE INTO fleet VALUES (1, ?)", {wire::encode(*step.fleet)});
  }
  for (const NodeRecord& node : step.nodes) {
    if (!written) break;
    written = database_.run("INSERT INTO nodes VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET record = ?2",
                            {node.name.str(), wire::encode(node)});
  }
  for (const HistoryEntry& entry : step.history) {
    if (!written) break;
    written = database_.run(
        "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        {entry.node.value_or(NodeName()).str(), entry.time.time_since_epoch().count(), name_of(entry.kind), entry.actor,
         entry.text, entry.serial, entry.signature, entry.action ? name_of(*entry.action) : ""});
  }
  if (written) written = write_all(database_, "repairs", step.repairs);
  if (written) written = write_all(database_, "tickets", step.tickets);
  if (written) written = write_all(database_, "tickets", step.judged_tickets);
  if (written) written = write_fabric(step.fabric);
  if (written) written = write_exhibits(step.exhibits);
  return written ? write_experience(step) : written;
}

Result<> Store::write_experience(const Step& step) {
  Result<> written;
  const auto run = [&](const char* sql, std::initializer_list<Sqlite::Value> values) {
    if (written) written = database_.run(sql, values);
  };
  for (const Breaker& each : step.breakers) {
    run("INSERT OR REPLACE INTO breakers VALUES (?, ?, ?)",
        {integer(each.id), name_of(each.state), wire::encode(each)});
  }
  for (const HealthRecord& each : step.health) {
    run("INSERT OR REPLACE INTO health VALUES (?, ?)", {each.node.str(), wire::encode(each)});
  }
  for (const Track& each : step.tracks) {
    run("INSERT OR REPLACE INTO tracks VALUES (?, ?, ?)", {each.signature, each.model, wire::encode(each)});
  }
  for (const Fault& each : step.faults) {
    run("INSERT INTO faults VALUES (NULL, ?, ?)", {each.time.time_since_epoch().count(), wire::encode(each)});
  }
  for (const Outage& each : step.outages) {
    run("INSERT OR REPLACE INTO outages VALUES (?, ?, ?)",
        {integer(each.incident), each.ended.value_or(Time::max()).time_since_epoch().count(), wire::encode(each)});
  }
  for (const Checkpoint& each : step.checkpoints) {
    run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)",
        {each.job, each.time.time_since_epoch().count(), each.local ? 1 : 0});
    run("DELETE FROM checkpoints WHERE time < ?", {(each.time - checkpoints_kept).time_since_epoch().count()});
  }
  return written;
}

Result<Inventory> Store::inventory() {
  std::vector<Placement> rows;
  if (const auto read = database_.run("SELECT record FROM inventory", {}, append_to(rows)); !read) return failure(read);
  Inventory inventory;
  for (const Placement& row : rows) inventory.emplace(row.node, row);
  return inventory;
}

Result<> Store::write_inventory(const Inventory& inventory) {
  Result<> written = begin().and_then([&] { return database_.run("DELETE FROM inventory"); });
  for (const auto& [node, placement] : inventory) {
    if (written) written = database_.run("INSERT INTO inventory VALUES (?, ?)", {node.str(), wire::encode(placement)});
  }
  return written;
}

Result<std::vector<Breaker>> Store::breakers(const Query& query) {
  return read_page<Breaker>(database_, "breakers", query);
}

Result<std::vector<Fault>> Store::faults_since(Time start) {
  std::vector<Fault> faults;
  const auto read = database_.run("SELECT record FROM faults WHERE time >= ? ORDER BY time, id",
                                  {start.time_since_epoch().count()}, append_to(faults));
  if (!read) return failure(read);
  return faults;
}

Result<std::vector<Outage>> Store::outages_since(Time start) {
  std::vector<Outage> outages;
  return database_
      .run("SELECT record FROM outages WHERE ended >= ?", {start.time_since_epoch().count()}, append_to(outages))
      .map([&] { return std::move(outages); });
}

Result<> Store::write_credential(const NodeName& node, const std::string& digest) {
  return begin().and_then([&] {
    return database_.run("INSERT INTO credentials VALUES (?1, ?2) ON CONFLICT (node) DO UPDATE SET digest = ?2",
                         {node.str(), digest});
  });
}

Result<> Store::commit() { return database_.in_transaction() ? database_.run("COMMIT") : Result<>(); }

void Store::roll_back() {
  if (database_.in_transaction()) std::ignore = database_.run("ROLLBACK");
}

Result<std::vector<Repair>> Store::repairs(const Query& query) {
  return read_page<Repair>(database_, "repairs", query);
}

Result<std::vector<Ticket>> Store::tickets(const Query& query) {
  return read_page<Ticket>(database_, "tickets", query);
}

Result<std::vector<HistoryEntry>> Store::history(const Query& query) {
  std::vector<HistoryEntry> entries;
  const auto take = [&](const Sqlite::Row& row) -> Result<> {
    const auto kind = from_name<HistoryKind>(row.text(3));
    if (!kind) return fail("history entry {} is damaged", row.number(0));
    const auto node = NodeName::parse(row.text(1));
    entries.push_back({.id = static_cast<std::uint64_t>(row.number(0)),
                       .node = node ? std::optional(*node) : std::nullopt,
                       .time = Time(Duration(row.number(2))),
                       .kind = *kind,
                       .actor = std::string(row.text(4)),
                       .text = std::string(row.text(5)),
                       .serial = std::string(row.text(6)),
                       .signature = std::string(row.text(7)),
                       .action = from_name<Action>(row.text(8))});
    return {};
  };
  const auto read = database_.run(
      page_of("id, node, time, kind, actor, text, serial, signature, action", "history", query, "serial", query.serial),
      {query.node, query.serial, integer(query.after), integer(query.limit)}, take);
  if (!read) return failure(read);
  return entries;
}

}  // namespace gpumend
