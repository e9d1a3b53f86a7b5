#pragma once

#include "codec/codec.h"
#include "store/store.h"

// Internal to the store: records as rows.
namespace gpumend {

inline std::int64_t integer(std::uint64_t number) { return static_cast<std::int64_t>(number); }
inline std::int64_t integer(Time time) { return time.time_since_epoch().count(); }

// PostgreSQL's clock, in milliseconds.
inline constexpr std::string_view database_now = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

// A row is only ever deleted after a newer one was added, so no id is given twice.
inline std::string next_id(std::string_view table) {
  return fmt::format("(SELECT coalesce(max(id), 0) + 1 FROM {})", table);
}

// The end of a statement whose values ?3 and ?4 are the query's `after` and `limit`.
inline std::string_view paging(const Query& query) {
  if (!query.newest_first) return "id > ?3 ORDER BY id LIMIT ?4";
  return query.after == 0 ? "?3 = 0 ORDER BY id DESC LIMIT ?4" : "id < ?3 ORDER BY id DESC LIMIT ?4";
}

// Two filters as the values ?1 and ?2. An unused one is left out of the plan, so that the other's index serves.
inline std::string page_of(std::string_view columns, std::string_view table, const Query& query,
                           std::string_view second, const std::string& wanted) {
  return fmt::format("SELECT {} FROM {} WHERE {} AND {} AND {}", columns, table,
                     query.node.empty() ? "?1 = ''" : "node = ?1",
                     wanted.empty() ? "?2 = ''" : fmt::format("{} = ?2", second), paging(query));
}

template <class T>
Database::EachRow append_to(std::vector<T>& records) {
  return [&records](const Database::Row& row) -> Result<> {
    auto record = codec::decode<T>(row.text(0), codec::Trust::own);
    if (!record) return fail("a record is damaged: {}", record.error().message);
    records.push_back(std::move(*record));
    return {};
  };
}

template <class T>
Result<std::vector<T>> read_page(Database& database, std::string_view table, const Query& query) {
  std::vector<T> records;
  const auto read =
      database.run(page_of("record", table, query, "state", query.state),
                   {query.node, query.state, integer(query.after), integer(query.limit)}, append_to(records));
  if (!read) return failure(read);
  return records;
}

}  // namespace gpumend
