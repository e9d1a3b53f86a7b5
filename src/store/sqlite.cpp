#include "store/sqlite.h"

#include <sqlite3.h>

namespace gpumend {

void Sqlite::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Sqlite::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::string_view Sqlite::Row::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

std::int64_t Sqlite::Row::number(int column) const { return sqlite3_column_int64(statement_, column); }

Result<Sqlite> Sqlite::open(const std::filesystem::path& path) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  Sqlite database;
  database.path_ = path;
  database.connection_.reset(connection);
  if (code != SQLITE_OK) return database.broken();
  sqlite3_busy_timeout(connection, 2000);
  return database;
}

tl::unexpected<Error> Sqlite::broken() const { return fail("{}: {}", path_, sqlite3_errmsg(connection_.get())); }

Result<> Sqlite::script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return broken();
  return {};
}

Result<> Sqlite::run(const std::string& sql, std::initializer_list<Value> values, const EachRow& each) {
  auto& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) return broken();
    kept.reset(prepared);
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(kept.get(), sqlite3_reset);
  int index = 0;
  for (const Value& value : values) {
    const auto* text = std::get_if<std::string_view>(&value);
    // A null pointer would bind NULL, which an empty view may well have.
    const int code = text != nullptr ? sqlite3_bind_text64(statement.get(), ++index, text->empty() ? "" : text->data(),
                                                           text->size(), SQLITE_STATIC, SQLITE_UTF8)
                                     : sqlite3_bind_int64(statement.get(), ++index, std::get<std::int64_t>(value));
    if (code != SQLITE_OK) return broken();
  }
  while (true) {
    const int code = sqlite3_step(statement.get());
    if (code == SQLITE_DONE) return {};
    if (code != SQLITE_ROW) return broken();
    if (!each) continue;
    if (const auto taken = each(Row(statement.get())); !taken) return fail("{}: {}", path_, taken.error().message);
  }
}

bool Sqlite::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

}  // namespace gpumend
