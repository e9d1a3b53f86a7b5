// A backup is itself a SQLite store, whichever kind it was taken from. So it is migrated and audited as any other.

#include <fcntl.h>
#include <unistd.h>

#include "platform/file.h"
#include "store/draft.h"
#include "store/migrations.h"
#include "store/rows.h"
#include "store/sqlite.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

struct Table {
  std::string name;
  std::vector<std::string> columns;
};

Result<std::vector<Table>> tables_of(Database& sqlite) {
  std::vector<Table> tables;
  const auto take = [&](const Database::Row& row) {
    if (tables.empty() || tables.back().name != row.text(0)) tables.push_back({std::string(row.text(0))});
    tables.back().columns.emplace_back(row.text(1));
    return Result<>();
  };
  return sqlite
      .run(
          "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
          "WHERE t.type = 'table' ORDER BY t.name, c.cid",
          {}, take)
      .map([&] { return tables; });
}

// The names come from this program's own migrations, and never from a file.
Result<std::vector<Table>> tables_in_format(std::size_t format) {
  return open_sqlite(":memory:", IfAbsent::create).and_then([&](const std::unique_ptr<Database>& blank) {
    return migrate(*blank, migrations().first(format)).and_then([&] { return tables_of(*blank); });
  });
}

Result<> copy_rows(const Table& table, Database& from, Database& to) {
  const std::string columns = join(table.columns, ", ");
  const std::string insert = fmt::format("INSERT INTO {} ({}) VALUES ({})", table.name, columns,
                                         join(std::vector<std::string>(table.columns.size(), "?"), ", "));
  std::vector<Database::Value> values(table.columns.size());
  Result<> written;
  const auto read = from.run(fmt::format("SELECT {} FROM {}", columns, table.name), {}, [&](const Database::Row& row) {
    int column = 0;
    for (Database::Value& each : values) each = row.value(column++);
    return written = to.execute(insert, values, {});
  });
  return written ? read : written;
}

// Copies one moment of `from`, in the format that it has, into an empty file.
Result<std::unique_ptr<Database>> snapshot(Database& from, const fs::path& file) {
  auto copy = open_sqlite(file, IfAbsent::fail);
  if (!copy) return copy;
  Database& to = **copy;
  const auto format = from.begin(Database::Purpose::read).and_then([&] { return known_format(from, migrations()); });
  if (format && *format == 0) return fail("{} holds no store", from.name());
  const auto tables = format.and_then(tables_in_format);
  Result<> done = tables.map(discard)
                      .and_then([&] { return to.script("PRAGMA journal_mode = MEMORY"); })
                      .and_then([&] { return migrate(to, migrations().first(*format)); })
                      .and_then([&] { return to.begin(Database::Purpose::write); });
  for (const Table& table : tables.value_or(std::vector<Table>())) {
    if (done) done = copy_rows(table, from, to);
  }
  from.roll_back();
  if (done) done = to.commit();
  if (!done) return failure(done);
  return copy;
}

Result<> require_empty(Database& database, const std::vector<Table>& tables) {
  for (const Table& table : tables) {
    const auto rows = database.number(fmt::format("SELECT 1 FROM {} LIMIT 1", table.name));
    if (!rows) return failure(rows);
    if (*rows != 0)
      return fail("{} is not empty. A backup is only restored into a new store, so that nothing is lost",
                  database.name());
  }
  return {};
}

}  // namespace

Result<Audit> Store::back_up(const StoreAddress& address, const fs::path& file) {
  if (std::error_code error; fs::symlink_status(file, error).type() != fs::file_type::not_found)
    return fail("{} exists already, or cannot be looked at", file.string());
  const auto draft = Draft::beside(file);
  if (!draft) return failure(draft);
  const auto source = connect(address, IfAbsent::fail, long_patience);
  if (!source) return failure(source);
  auto audit = snapshot(**source, (*draft)->path()).and_then([](std::unique_ptr<Database> copy) {
    return Store(std::move(copy)).audit(std::nullopt);
  });
  if (!audit) return audit;
  if (::rename((*draft)->path().c_str(), file.c_str()) != 0)
    return fail("cannot write {}: {}", file.string(), last_error());
  const auto folder = open_file(fs::absolute(file).parent_path(), O_RDONLY | O_DIRECTORY);
  if (!folder || ::fsync(folder->get()) != 0) return fail("cannot make {} durable: {}", file.string(), last_error());
  return audit;
}

Result<Store> Store::restore(const fs::path& file, const StoreAddress& address) {
  const auto backup = open_sqlite(file, IfAbsent::fail);
  if (!backup) return failure(backup);
  const auto draft = Draft::beside(address.file);
  if (!draft) return failure(draft);
  const auto copy = snapshot(**backup, (*draft)->path());
  const auto tables = copy.and_then([](const auto& each) { return migrate(*each, migrations()); }).and_then([] {
    return tables_in_format(migrations().size());
  });
  if (!tables) return failure(tables);
  auto store = open(address, long_patience);
  if (!store) return store;
  Database& to = *store->database_;
  Result<> done = to.begin(Database::Purpose::migrate).and_then([&] { return require_empty(to, *tables); });
  for (const Table& table : *tables) {
    if (done) done = copy_rows(table, **copy, to);
  }
  if (!done) return failure(done);
  return store;
}

}  // namespace gpumend
