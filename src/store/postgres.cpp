#include "store/postgres.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <deque>
#include <unordered_map>

#include "base/text.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr Oid bytea_type = 17;
constexpr Oid int8_type = 20;
constexpr Oid text_type = 25;
constexpr int binary = 1;
constexpr int oldest_server = 130000;
constexpr unsigned most_unanswered = 512;

using Reply = std::unique_ptr<PGresult, decltype(&PQclear)>;
using Session = std::unique_ptr<PGconn, decltype(&PQfinish)>;

class PostgresRow final : public Database::Row {
 public:
  PostgresRow(const PGresult* reply, int row) : reply_(reply), row_(row) {}

  [[nodiscard]] Database::Value value(int column) const override {
    const std::string_view bytes(PQgetvalue(reply_, row_, column),
                                 static_cast<std::size_t>(PQgetlength(reply_, row_, column)));
    const Oid type = PQftype(reply_, column);
    if (type == text_type) return bytes;
    if (type == bytea_type) return Database::Bytes{bytes};
    // Booleans and integers are big-endian. Of those, only 8-byte ones are ever negative here.
    std::uint64_t number = 0;
    for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(number);
  }

 private:
  const PGresult* reply_;
  int row_;
};

// Values as libpq takes them.
struct Bound {
  explicit Bound(std::span<const Database::Value> values) {
    for (const Database::Value& value : values) {
      if (const auto* number = std::get_if<std::int64_t>(&value)) {
        const std::uint64_t ordered = htobe64(static_cast<std::uint64_t>(*number));
        add(int8_type, made.emplace_back(reinterpret_cast<const char*>(&ordered), sizeof ordered));
      } else if (const auto* text = std::get_if<std::string_view>(&value)) {
        add(text_type, storable(*text) ? *text : made.emplace_back(made_storable(*text)));
      } else {
        add(bytea_type, std::get<Database::Bytes>(value).bytes);
      }
    }
    formats.assign(types.size(), binary);
  }

  void add(Oid type, std::string_view bytes) {
    types.push_back(type);
    starts.push_back(bytes.empty() ? "" : bytes.data());
    lengths.push_back(static_cast<int>(bytes.size()));
  }

  std::vector<Oid> types;
  std::vector<const char*> starts;
  std::vector<int> lengths;
  std::vector<int> formats;
  std::deque<std::string> made;
};

std::string with_dollars(std::string_view sql) {
  std::string out;
  int count = 0;
  for (std::size_t at = 0; at < sql.size(); ++at) {
    out += sql[at] == '?' ? '$' : sql[at];
    const bool numbered = at + 1 < sql.size() && sql[at + 1] >= '1' && sql[at + 1] <= '9';
    if (sql[at] == '?' && !numbered) out += std::to_string(++count);
  }
  return out;
}

std::string with_own_types(std::string sql) {
  for (const auto& [theirs, ours] : {std::pair<std::string_view, std::string_view>{" INTEGER", " BIGINT"},
                                     {" BLOB", " BYTEA"},
                                     {" TEXT", " text COLLATE \"C\""}}) {
    for (auto at = sql.find(theirs); at != std::string::npos; at = sql.find(theirs, at))
      sql.replace(at, theirs.size(), ours);
  }
  return sql;
}

std::string one_line(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(message), '\n')) lines.emplace_back(trim(line));
  return printable(join(lines, " "), 400);
}

// Writes in a transaction are sent without waiting for each answer, so a burst costs few round trips.
class Postgres final : public Database {
 public:
  Postgres(Session session, Duration patience)
      : name_(
            fmt::format("PostgreSQL's {} at {}:{}", PQdb(session.get()), PQhost(session.get()), PQport(session.get()))),
        session_(std::move(session)),
        patience_(patience) {}

  Result<> script(const std::string& sql) override {
    if (const auto settled = settle({}); !settled) return settled;
    if (PQexitPipelineMode(session_.get()) != 1 || PQsendQuery(session_.get(), with_own_types(sql).c_str()) != 1)
      return lost();
    while (true) {
      const auto reply = next_reply();
      if (!reply) return failure(reply);
      if (!*reply) return PQenterPipelineMode(session_.get()) == 1 ? Result<>() : lost();
    }
  }

  Result<> execute(const std::string& sql, std::span<const Value> values, const EachRow& each) override {
    if (!session_) return failure(fault_);
    const Bound bound(values);
    const int count = static_cast<int>(values.size());
    const auto [statement, fresh] = statements_.try_emplace(sql, fmt::format("s{}", statements_.size()));
    const char* name = statement->second.c_str();
    if (fresh) {
      ++unanswered_;
      if (PQsendPrepare(session_.get(), name, with_dollars(sql).c_str(), count, bound.types.data()) != 1) return lost();
    }
    if (const auto settled = each ? settle({}) : Result<>(); !settled) return settled;
    ++unanswered_;
    if (PQsendQueryPrepared(session_.get(), name, count, bound.starts.data(), bound.lengths.data(),
                            bound.formats.data(), binary) != 1)
      return lost();
    if (each) PQsetSingleRowMode(session_.get());  // or a whole table would be in memory twice
    return each || !begun_ || unanswered_ >= most_unanswered ? settle(each) : Result<>();
  }

  Result<> begin(Purpose purpose) override {
    begun_ = true;
    auto started = run(purpose == Purpose::read ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                                                : "BEGIN ISOLATION LEVEL READ COMMITTED");
    if (!started || purpose != Purpose::migrate) return started;
    const auto locked = number(fmt::format("SELECT pg_try_advisory_xact_lock({})", leader_lock));
    if (locked && *locked == 0) return fail("{}: a controller is using it; stop every one first", name_);
    return locked.map(discard);
  }
  [[nodiscard]] bool in_transaction() const override { return begun_; }
  Result<> commit() override {
    begun_ = false;
    return run("COMMIT");
  }
  void roll_back() override {
    if (std::exchange(begun_, false)) std::ignore = run("ROLLBACK");
  }

  Result<std::size_t> format() override {
    bool empty = true;
    bool ours = false;
    const auto take = [&](const Row& row) {
      empty = false;
      ours = ours || row.text(0) == "gpumend";
      return Result<>();
    };
    const auto listed = run("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()", {}, take);
    if (!listed || empty) return listed.map([] { return std::size_t{0}; });
    if (!ours)
      return fail("{}: this is another program's database; give gpumend a database or a schema of its own", name_);
    return number("SELECT format FROM gpumend").map([](std::int64_t found) { return static_cast<std::size_t>(found); });
  }
  Result<> set_format(std::size_t format) override {
    return script(
        fmt::format("CREATE TABLE IF NOT EXISTS gpumend (format INTEGER NOT NULL); DELETE FROM gpumend; "
                    "INSERT INTO gpumend VALUES ({})",
                    format));
  }

  [[nodiscard]] bool shared() const override { return true; }
  [[nodiscard]] std::string name() const override { return name_; }

 private:
  tl::unexpected<Error> give_up(std::string_view why) {
    fault_ = fail("{}: {}", name_, one_line(why));
    session_.reset();
    return failure(fault_);
  }
  tl::unexpected<Error> lost() { return give_up(PQerrorMessage(session_.get())); }

  // Null after the last of a statement's.
  Result<Reply> next_reply() {
    while (true) {
      const int unsent = PQflush(session_.get());
      if (unsent < 0) return lost();
      if (PQisBusy(session_.get()) == 0) break;
      pollfd watched{PQsocket(session_.get()), static_cast<short>(unsent > 0 ? POLLIN | POLLOUT : POLLIN), 0};
      if (::poll(&watched, 1, static_cast<int>(patience_.count())) == 0)
        return give_up(fmt::format("no answer within {}", format_duration(patience_)));
      if (PQconsumeInput(session_.get()) != 1) return lost();
    }
    Reply reply(PQgetResult(session_.get()), PQclear);
    if (!reply || PQresultStatus(reply.get()) != PGRES_FATAL_ERROR) return reply;
    const char* said = PQresultErrorField(reply.get(), PG_DIAG_MESSAGE_PRIMARY);
    return give_up(said != nullptr ? said : PQresultErrorMessage(reply.get()));
  }

  // Waits for the answers to all that was sent.
  Result<> settle(const EachRow& each) {
    if (!session_) return failure(fault_);
    if (std::exchange(unanswered_, 0) == 0) return {};
    if (PQpipelineSync(session_.get()) != 1) return lost();
    while (true) {
      const auto reply = next_reply();
      if (!reply) return failure(reply);
      const PGresult* result = reply->get();
      if (result == nullptr && PQstatus(session_.get()) != CONNECTION_OK) return lost();
      if (result == nullptr) continue;
      if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) return {};
      for (int row = 0; each && row < PQntuples(result); ++row) {
        if (const auto taken = each(PostgresRow(result, row)); !taken) return give_up(taken.error().message);
      }
    }
  }

  std::string name_;
  Session session_;
  Duration patience_;
  Result<> fault_;
  std::unordered_map<std::string, std::string> statements_;
  unsigned unanswered_ = 0;
  bool begun_ = false;
};

}  // namespace

Result<> check_postgres_url(const std::string& url, Password password) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                             PQconninfoFree);
  if (!options) return fail("expected a URL such as postgresql://gpumend@db.example.com/gpumend");
  for (const PQconninfoOption* each = options.get(); each->keyword != nullptr; each = std::next(each)) {
    if (password == Password::forbidden && each->val != nullptr && each->keyword == std::string_view("password"))
      return fail(
          "a secret is not written here; give 'password', or the whole URL, as {{file: PATH}} or {{env: NAME}}");
  }
  return {};
}

Result<std::unique_ptr<Database>> open_postgres(const std::string& url, const std::string& password,
                                                Duration patience) {
  if (const auto sound = check_postgres_url(url, Password::allowed); !sound)
    return fail("PostgreSQL: {}", sound.error().message);
  // The URL overrides those before it.
  const auto keys = std::to_array<const char*>({"connect_timeout", "target_session_attrs", "application_name", "dbname",
                                                "password", "client_encoding", nullptr});
  const auto values =
      std::to_array<const char*>({"3", "read-write", "gpumend", url.c_str(), password.c_str(), "UTF8", nullptr});
  Session session(PQconnectdbParams(keys.data(), values.data(), 1), PQfinish);
  if (PQstatus(session.get()) != CONNECTION_OK) return fail("PostgreSQL: {}", one_line(PQerrorMessage(session.get())));
  if (PQserverVersion(session.get()) < oldest_server) return fail("PostgreSQL: the server is older than version 13");
  const char* encoding = PQparameterStatus(session.get(), "server_encoding");
  if (encoding == nullptr || (encoding != std::string_view("UTF8") && encoding != std::string_view("SQL_ASCII")))
    return fail("PostgreSQL: the database {} must have the encoding UTF8", PQdb(session.get()));
  PQsetNoticeProcessor(session.get(), [](void*, const char*) {}, nullptr);
  if (PQsetnonblocking(session.get(), 1) != 0 || PQenterPipelineMode(session.get()) != 1)
    return fail("PostgreSQL: {}", one_line(PQerrorMessage(session.get())));
  auto database = std::make_unique<Postgres>(std::move(session), patience);
  // A commit must be durable, whatever the server's default.
  const auto ready = database->run(
      "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'");
  if (!ready) return failure(ready);
  return database;
}

}  // namespace gpumend
