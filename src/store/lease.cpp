// Who leads, among the controllers that share a PostgreSQL. The leader's connection holds an advisory lock, and all its
// writes go over that connection. So once the connection has been ended, nothing of the old leader's can be committed.

#include "store/postgres.h"
#include "store/rows.h"

namespace gpumend {

Result<LeaseRecord> Store::lease() {
  LeaseRecord found;
  const auto take = [&](const Database::Row& row) {
    found = {{std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2))},
             row.number(3),
             Duration(row.number(4))};
    return Result<>();
  };
  return database_
      ->run(fmt::format("SELECT holder, url, pin, expires, expires - {} FROM leader", database_now), {}, take)
      .map([&] { return found; });
}

Result<bool> Store::take_lease(const Leader& self, Duration length, std::int64_t ended) {
  history_end_.reset();
  // Another backend may have that process id by now, but not the lock.
  const auto fenced =
      database_->run(fmt::format("SELECT pg_terminate_backend(pg_locks.pid) FROM pg_locks JOIN leader USING (pid) "
                                 "WHERE expires = ? AND locktype = 'advisory' "
                                 "AND (classid::bigint, objid::int) = ({}) AND pg_locks.pid != pg_backend_pid()",
                                 leader_lock),
                     {ended});
  if (!fenced) return failure(fenced);
  const auto taken = database_->number(
      fmt::format("UPDATE leader SET holder = ?1, url = ?2, pin = ?3, pid = pg_backend_pid(), "
                  "expires = {} + ?4 "
                  "WHERE CASE WHEN expires = ?5 THEN pg_try_advisory_lock({}) ELSE false END RETURNING 1",
                  database_now, leader_lock),
      {self.holder, self.url, self.pin, length.count(), ended});
  if (!taken || *taken == 1) return taken.map([](auto) { return true; });
  return database_->run("SELECT pg_advisory_unlock_all()").map([] { return false; });
}

Result<> Store::renew_lease(const Leader& self, Duration length) {
  const auto renewed = begin().and_then([&] {
    return database_->number(fmt::format("UPDATE leader SET pin = ?2, "
                                         "expires = CASE WHEN ?3 = 0 THEN 0 ELSE {} + ?3 END "
                                         "WHERE holder = ?1 AND pid = pg_backend_pid() RETURNING 1",
                                         database_now),
                             {self.holder, self.pin, length.count()});
  });
  if (renewed && *renewed == 0)
    return fail("{}: this connection does not hold the lease; is a pooler in between?", database_->name());
  return renewed.map(discard);
}

Result<std::string> Store::own_address() {
  std::string address;
  const auto take = [&](const Database::Row& row) {
    address = row.text(0);
    return Result<>();
  };
  return database_->run("SELECT coalesce(host(inet_client_addr()), '')", {}, take).map([&] { return address; });
}

}  // namespace gpumend
