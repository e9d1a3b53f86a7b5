#include "store/store.h"

#include "engine/state_fields.h"
#include "store/migrations.h"
#include "store/postgres.h"
#include "store/rows.h"

namespace gpumend {
namespace {

constexpr Duration checkpoints_kept = 7 * 24h;
// Many times what the commit of a fault and its cordon needs.
constexpr int kibibytes_of_room = 256;

template <class T>
Result<> write_all(Database& database, std::string_view table, const std::vector<T>& records) {
  for (const T& record : records) {
    auto written = database.put(table, "id", "node, state, record",
                                {integer(record.id), record.node.str(), name_of(record.state), codec::encode(record)});
    if (!written) return written;
  }
  return {};
}

// Without the keys that are empty, which for a healthy node are most. That shortens a start.
template <class T>
std::string brief(const T& record) {
  codec::Json all = codec::to_json(record);
  codec::ObjectBuilder kept;
  for (const auto& item : all.items()) {
    codec::Json& value = item.value();
    if (!value.empty() && !(value.is_string() && value.get_ref<const std::string&>().empty()))
      kept.add(item.key(), std::move(value));
  }
  return codec::dump(kept.finish());
}

constexpr std::int64_t never = -1;

Database::EachRow append_health(std::vector<PackedHealth>& all) {
  return [&all](const Database::Row& row) {
    const auto time = [&](int column) {
      return row.number(column) == never ? std::nullopt : std::optional(Time(Duration(row.number(column))));
    };
    return NodeName::parse(row.text(0)).map([&](const NodeName& node) {
      all.push_back({node, time(1), time(2), std::string(row.text(3))});
    });
  };
}

}  // namespace

Result<std::unique_ptr<Database>> Store::connect(const StoreAddress& address, IfAbsent if_absent, Duration patience) {
  if (!address.shared() && if_absent == IfAbsent::fail && holds_no_database(address.file))
    return fail("{} holds no store", address.file.string());
  if (!address.shared()) return open_sqlite(address.file, if_absent);
  const auto* secret = std::get_if<SecretSource>(&address.url);
  const Result<std::string> url = secret != nullptr ? secret->read() : std::get<std::string>(address.url);
  const Result<std::string> password = address.password ? address.password->read() : "";
  if (!url || !password) return failure(url ? password : url);
  return open_postgres(*url, *password, patience);
}

Result<Store> Store::prepare(std::unique_ptr<Database> database) {
  Result<> ready = migrate(*database, migrations());
  if (ready && !database->shared()) ready = database->script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (!ready) return failure(ready);
  return Store(std::move(database));
}

Result<Store> Store::open(const StoreAddress& address, Duration patience) {
  return connect(address, IfAbsent::create, patience).and_then(prepare);
}

Result<std::optional<Store>> Store::open_existing(const StoreAddress& address) {
  if (!address.shared() && holds_no_database(address.file)) return std::nullopt;
  auto database = connect(address, IfAbsent::fail, short_patience);
  if (!database) return failure(database);
  const auto format = (*database)->format();
  if (!format) return failure(format);
  if (*format == 0) return std::nullopt;
  return prepare(std::move(*database)).map([](Store store) { return std::optional(std::move(store)); });
}

Result<std::optional<Store>> Store::open_as_it_is(const StoreAddress& address) {
  if (!address.shared() && holds_no_database(address.file)) return std::nullopt;
  auto database = connect(address, IfAbsent::fail, long_patience);
  if (!database) return failure(database);
  const auto format =
      (*database)
          ->script(address.shared() ? "SET default_transaction_read_only = on" : "PRAGMA query_only = ON")
          .and_then([&] { return known_format(**database, migrations()); });
  if (!format) return failure(format);
  if (*format == 0) return std::nullopt;
  // Its readers need only the history, the inventory and the nodes, and every format has the same tables for those.
  return Store(std::move(*database));
}

Result<Store> Store::open_to_read(const StoreAddress& address) {
  return open_as_it_is(address).and_then([&](std::optional<Store> found) -> Result<Store> {
    if (!found) return fail("{} holds no store", address.shared() ? "the database" : address.file.string());
    return std::move(*found);
  });
}

Result<FleetRecord> Store::fleet() {
  std::vector<FleetRecord> found;
  return database_->run("SELECT record FROM fleet", {}, append_to(found)).map([&] {
    return found.empty() ? FleetRecord() : std::move(found.front());
  });
}

Result<std::vector<StoredSuspension>> Store::suspensions() {
  std::vector<StoredSuspension> all;
  const auto take = [&](const Database::Row& row) -> Result<> {
    auto record = codec::decode<Suspension>(row.text(1), codec::Trust::own);
    if (!record) return fail("a record is damaged: {}", record.error().message);
    all.push_back({static_cast<std::uint64_t>(row.number(0)), std::move(*record)});
    return {};
  };
  return database_->run("SELECT id, record FROM suspensions ORDER BY id", {}, take).map([&] { return std::move(all); });
}

Result<std::size_t> Store::count_nodes() {
  return database_->number("SELECT count(*) FROM nodes").map([](std::int64_t count) {
    return static_cast<std::size_t>(count);
  });
}

Result<OpenCounts> Store::count_open() {
  if (const auto written = write_breakers(); !written) return failure(written);
  OpenCounts open;
  const auto take = [&](const Database::Row& row) {
    open = {row.number(0), row.number(1), row.number(2), row.number(3)};
    return Result<>();
  };
  return database_
      ->run(
          "SELECT (SELECT count(*) FROM repairs WHERE state = 'awaiting-approval'), "
          "(SELECT count(*) FROM tickets WHERE state = 'open'), (SELECT count(*) FROM breakers WHERE state = 'open'), "
          "(SELECT count(*) FROM outbox WHERE state = 'pending')",
          {}, take)
      .map([&] { return open; });
}

Result<Snapshot> Store::load_nodes() {
  Snapshot snapshot;
  Result<> read = count_nodes().map([&](std::size_t count) { snapshot.nodes.reserve(count); });
  if (read) read = database_->run("SELECT record FROM nodes", {}, append_to(snapshot.nodes));
  if (read)
    read =
        database_->run("SELECT node, testable_since, tested, record FROM health", {}, append_health(snapshot.health));
  if (!read) return failure(read);
  return snapshot;
}

Result<Snapshot> Store::load() {
  Snapshot snapshot;
  Result<> read =
      write_breakers().and_then([&] { return load_nodes(); }).map([&](Snapshot nodes) { snapshot = std::move(nodes); });
  if (read) read = fleet().map([&](FleetRecord record) { snapshot.fleet = std::move(record); });
  if (read) read = database_->run("SELECT record FROM breakers WHERE state = 'open'", {}, append_to(snapshot.breakers));
  if (read) read = database_->run("SELECT record FROM tracks", {}, append_to(snapshot.tracks));
  if (read) {
    read = database_->run("SELECT job, time, local FROM checkpoints", {}, [&](const Database::Row& row) {
      snapshot.checkpoints.push_back({std::string(row.text(0)), Time(Duration(row.number(1))), row.number(2) != 0});
      return Result<>();
    });
  }
  if (read) read = suspensions().map([&](std::vector<StoredSuspension> all) { snapshot.suspensions = std::move(all); });
  if (read) read = load_fabric(snapshot.fabric);
  if (!read) return failure(read);
  return snapshot;
}

Result<> Store::begin() {
  return database_->in_transaction() ? Result<>() : database_->begin(Database::Purpose::write);
}

Result<> Store::write(const Step& step) {
  if (!step.writes()) return {};
  Result<> written = begin();
  if (written && step.fleet) written = database_->put("fleet", "id", "record", {1, codec::encode(*step.fleet)});
  for (const std::uint64_t id : step.suspensions_dropped) {
    if (written) written = database_->run("DELETE FROM suspensions WHERE id = ?", {integer(id)});
  }
  for (const auto& [id, suspension] : step.suspensions) {
    if (written) written = database_->put("suspensions", "id", "record", {integer(id), codec::encode(suspension)});
  }
  for (const NodeRecord& node : step.nodes) {
    if (written) written = database_->put("nodes", "name", "record", {node.name.str(), brief(node)});
  }
  if (written) written = write_history(step.history);
  if (written) written = write_all(*database_, "repairs", step.repairs);
  if (written) written = write_all(*database_, "tickets", step.tickets);
  if (written) written = write_all(*database_, "tickets", step.judged_tickets);
  if (written) written = write_fabric(step.fabric);
  if (written) written = write_saved_evidence(step.saved_evidence);
  if (written) written = write_experience(step);
  for (const Renamed& each : step.renames) {
    if (written) written = write_rename(each);
  }
  return written;
}

// A node's name has no character that JSON escapes, and a quote in any other text of a record is escaped.
Result<> Store::write_rename(const Renamed& renamed) {
  const std::string& from = renamed.from.str();
  const std::string& to = renamed.to.str();
  const std::string old_key = fmt::format(R"("node":"{}")", from);
  const std::string new_key = fmt::format(R"("node":"{}")", to);
  Result<> written = database_->run("UPDATE exhibits SET node = ? WHERE node = ?", {to, from});
  for (const std::string_view table : {"repairs", "tickets"}) {
    const std::string sql = fmt::format("UPDATE {} SET node = ?, record = replace(record, ?, ?) WHERE node = ?", table);
    if (written) written = database_->run(sql, {to, old_key, new_key, from});
  }
  for (const std::string_view table : {"faults", "outages"}) {
    const std::string sql =
        fmt::format("UPDATE {} SET record = replace(record, ?1, ?2) WHERE record <> replace(record, ?1, ?2)", table);
    if (written) written = database_->run(sql, {old_key, new_key});
  }
  return written;
}

Result<> Store::write_experience(const Step& step) {
  Result<> written;
  const auto run = [&](const std::string& sql, std::initializer_list<Database::Value> values) {
    if (written) written = database_->run(sql, values);
  };
  const auto put = [&](const char* table, const char* key, const char* rest,
                       std::initializer_list<Database::Value> values) {
    if (written) written = database_->put(table, key, rest, values);
  };
  for (const Breaker& each : step.breakers) breakers_due_[each.id] = each;
  for (const PackedHealth& each : step.health) {
    put("health", "node", "testable_since, tested, record",
        {each.node.str(), each.testable_since ? integer(*each.testable_since) : never,
         each.tested ? integer(*each.tested) : never, Database::Bytes{each.bytes}});
  }
  for (const Track& each : step.tracks)
    put("tracks", "signature, model", "record", {each.signature, each.model, codec::encode(each)});
  for (const Fault& each : step.faults)
    run(fmt::format("INSERT INTO faults VALUES ({}, ?, ?)", next_id("faults")),
        {integer(each.time), codec::encode(each)});
  for (const Outage& each : step.outages) {
    put("outages", "incident", "ended, record",
        {integer(each.incident), integer(each.ended.value_or(Time::max())), codec::encode(each)});
  }
  for (const Checkpoint& each : step.checkpoints) {
    put("checkpoints", "job", "time, local", {each.job, integer(each.time), each.local ? 1 : 0});
    run("DELETE FROM checkpoints WHERE time < ?", {integer(each.time - checkpoints_kept)});
  }
  return written;
}

Result<> Store::write_breakers() {
  Result<> written;
  for (const auto& [id, each] : breakers_due_) {
    if (written)
      written =
          database_->put("breakers", "id", "state, record", {integer(id), name_of(each.state), codec::encode(each)});
  }
  if (written) breakers_due_.clear();
  return written;
}

Result<Inventory> Store::inventory() {
  std::vector<Placement> rows;
  if (const auto read = database_->run("SELECT record FROM inventory", {}, append_to(rows)); !read)
    return failure(read);
  Inventory inventory;
  for (Placement& row : rows) inventory.emplace_hint(inventory.end(), NodeName(row.node), std::move(row));
  return inventory;
}

Result<> Store::write_inventory(const Inventory& inventory) {
  Result<> written = begin().and_then([&] { return database_->run("DELETE FROM inventory"); });
  for (const auto& [node, placement] : inventory) {
    if (written) written = database_->run("INSERT INTO inventory VALUES (?, ?)", {node.str(), brief(placement)});
  }
  return written;
}

Result<std::vector<Breaker>> Store::breakers(const Query& query) {
  return write_breakers().and_then([&] { return read_page<Breaker>(*database_, "breakers", query); });
}

Result<std::vector<Fault>> Store::faults_since(Time start) {
  std::vector<Fault> faults;
  const auto read = database_->run("SELECT record FROM faults WHERE time >= ? ORDER BY time, id", {integer(start)},
                                   append_to(faults));
  if (!read) return failure(read);
  return faults;
}

Result<std::vector<Outage>> Store::outages_since(Time start) {
  std::vector<Outage> outages;
  return database_->run("SELECT record FROM outages WHERE ended >= ?", {integer(start)}, append_to(outages)).map([&] {
    return std::move(outages);
  });
}

Result<> Store::commit() {
  if (!database_->in_transaction()) return {};
  return write_breakers().and_then([&] { return write_history_end(); }).and_then([&] { return database_->commit(); });
}

void Store::roll_back() {
  history_end_.reset();
  breakers_due_.clear();
  database_->roll_back();
}

Result<> Store::prove_room() {
  const std::string filler(1024, 'x');  // short enough that PostgreSQL does not compress it
  Result<> done = begin().and_then(
      [&] { return database_->script("DROP TABLE IF EXISTS scratch; CREATE TABLE scratch (filler TEXT)"); });
  for (int row = 0; done && row < kibibytes_of_room; ++row)
    done = database_->run("INSERT INTO scratch VALUES (?)", {filler});
  // SQLite does not write pages that the same transaction frees. With PostgreSQL, one transaction keeps two
  // controllers out of each other's table.
  if (done && !database_->shared()) done = commit().and_then([&] { return begin(); });
  return done.and_then([&] { return database_->script("DROP TABLE scratch"); }).and_then([&] { return commit(); });
}

Result<std::vector<Repair>> Store::repairs(const Query& query) {
  return read_page<Repair>(*database_, "repairs", query);
}

Result<std::vector<Ticket>> Store::tickets(const Query& query) {
  return read_page<Ticket>(*database_, "tickets", query);
}

}  // namespace gpumend
