#include "store/sqlite.h"

#include <endian.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <unordered_map>

#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr std::int64_t application_id = 0x6770756d;  // "gpum"
constexpr off_t application_id_offset = 68;
// A process that was just killed takes a moment to let go.
constexpr Duration to_let_go = 1s;

struct Closer {
  void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};

class SqliteRow final : public Database::Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] Database::Value value(int column) const override {
    const int type = sqlite3_column_type(statement_, column);
    if (type == SQLITE_INTEGER) return std::int64_t{sqlite3_column_int64(statement_, column)};
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    const std::string_view bytes(start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
    return type == SQLITE_BLOB ? Database::Value(Database::Bytes{bytes}) : bytes;
  }

 private:
  sqlite3_stmt* statement_;
};

int bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, index, *number);
  // A null pointer would bind NULL, which an empty view may well have.
  const auto start = [](std::string_view text) { return text.empty() ? "" : text.data(); };
  if (const auto* text = std::get_if<std::string_view>(&value))
    return sqlite3_bind_text64(statement, index, start(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  const std::string_view bytes = std::get<Database::Bytes>(value).bytes;
  return sqlite3_bind_blob64(statement, index, start(bytes), bytes.size(), SQLITE_STATIC);
}

class Sqlite final : public Database {
 public:
  Sqlite(std::string path, sqlite3* connection) : path_(std::move(path)), connection_(connection) {}

  [[nodiscard]] tl::unexpected<Error> broken() const {
    return fail("{}: {}", path_, sqlite3_errmsg(connection_.get()));
  }

  Result<> script(const std::string& sql) override {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return broken();
    return {};
  }

  Result<> execute(const std::string& sql, std::span<const Value> values, const EachRow& each) override {
    auto& kept = statements_[sql];
    if (!kept) {
      sqlite3_stmt* prepared = nullptr;
      if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) return broken();
      kept.reset(prepared);
    }
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(kept.get(), sqlite3_reset);
    int index = 0;
    for (const Value& value : values) {
      if (bind(statement.get(), ++index, value) != SQLITE_OK) return broken();
    }
    while (true) {
      const int code = sqlite3_step(statement.get());
      if (code == SQLITE_DONE) return {};
      if (code != SQLITE_ROW) return broken();
      if (!each) continue;
      if (const auto taken = each(SqliteRow(statement.get())); !taken)
        return fail("{}: {}", path_, taken.error().message);
    }
  }

  Result<> begin(Purpose purpose) override {
    // SQLite would go on writing to a log that no later start can use.
    if (purpose == Purpose::write && was_taken_away())
      return fail("{} was removed, replaced or emptied while it was in use", path_);
    begun_ = true;
    return run(purpose == Purpose::read ? "BEGIN" : "BEGIN IMMEDIATE");
  }
  [[nodiscard]] bool in_transaction() const override { return begun_; }
  // It fails, as it must, if an error has made SQLite roll back by itself.
  Result<> commit() override {
    return run("COMMIT").map([&] { begun_ = false; });
  }
  void roll_back() override {
    if (std::exchange(begun_, false)) std::ignore = run("ROLLBACK");
  }

  Result<std::size_t> format() override {
    std::size_t found = 0;
    const auto take = [&](const Row& row) -> Result<> {
      found = static_cast<std::size_t>(row.number(0));
      if (row.number(1) != application_id && row.number(2) > 0) return fail("this is another program's database");
      return {};
    };
    return run("SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
               "FROM pragma_user_version, pragma_application_id",
               {}, take)
        .map([&] { return found; });
  }
  Result<> set_format(std::size_t format) override {
    return script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, format));
  }

  [[nodiscard]] bool shared() const override { return false; }
  [[nodiscard]] std::string name() const override { return path_; }

 private:
  [[nodiscard]] bool was_taken_away() const {
    int moved = 0;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0 || holds_no_database(path_);
  }

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
  bool begun_ = false;
};

}  // namespace

Result<std::unique_ptr<Database>> open_sqlite(const std::filesystem::path& path, IfAbsent if_absent) {
  sqlite3* connection = nullptr;
  const int flags =
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (if_absent == IfAbsent::create ? SQLITE_OPEN_CREATE : 0);
  const int code = sqlite3_open_v2(path.c_str(), &connection, flags, nullptr);
  auto database = std::make_unique<Sqlite>(path, connection);
  if (code != SQLITE_OK) return database->broken();
  sqlite3_busy_timeout(connection, 2000);
  return database;
}

bool holds_no_database(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::file_size(path, error) == 0 || error == std::errc::no_such_file_or_directory;
}

bool is_gpumend_database(const Descriptor& file) {
  std::uint32_t id = 0;
  return ::pread(file.get(), &id, sizeof id, application_id_offset) == sizeof id && be32toh(id) == application_id;
}

Result<Descriptor> lock_database(const std::filesystem::path& path, IfAbsent if_absent) {
  auto file = open_file(path, O_RDWR | (if_absent == IfAbsent::create ? O_CREAT : 0));
  if (!file) return file;
  // SQLite locks other bytes, so the two never meet. On NFS, flock would cover them all.
  struct flock first_byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  const Instant deadline = steady_clock() + to_let_go;
  while (::fcntl(file->get(), F_OFD_SETLK, &first_byte) != 0) {
    if (errno != EAGAIN && errno != EACCES) return fail("cannot lock {}: {}", path.string(), last_error());
    if (steady_clock() >= deadline)
      return fail("{} is in use by another controller. Only PostgreSQL can be shared", path.string());
    sleep_for(50ms, {});
  }
  return file;
}

}  // namespace gpumend
