// What lets a controller tell how the store stands to the one that it knew, and how much time has passed.

#include "store/rows.h"

namespace gpumend {
namespace {

// The values of the columns database_time and database_started.
std::string database_clock(const Database& database) {
  if (!database.shared()) return "0, 0";
  return fmt::format("{}, (extract(epoch FROM pg_postmaster_start_time()) * 1000)::bigint", database_now);
}

}  // namespace

Result<StorePosition> Store::position() {
  StorePosition found;
  const auto take = [&](const Database::Row& row) {
    found = {std::string(row.text(0)),
             {static_cast<std::uint64_t>(row.number(1)), std::string(row.text(2))},
             std::string(row.text(3))};
    return Result<>();
  };
  return database_
      ->run(
          "SELECT (SELECT hash FROM history ORDER BY id LIMIT 1), id, hash, coalesce((SELECT nonce FROM restored), '') "
          "FROM history ORDER BY id DESC LIMIT 1",
          {}, take)
      .map([&] { return found; });
}

Result<HistoryEntry> Store::mark_restored(Time now, const std::string& actor, const std::string& reason) {
  auto record = fleet();
  const auto nonce = new_secret();
  if (!record) return failure(record);
  if (!nonce) return failure(nonce);
  // The store's times are by the clock that it recorded, and may yet be moved. The pause must not land in the future.
  const auto recorded = clock();
  if (!recorded) return failure(recorded);
  const Time since = std::min(now, recorded->value_or(ClockReading{now}).time);
  const auto last_entry = database_->number("SELECT coalesce(max(time), 0) FROM history");
  if (!last_entry) return failure(last_entry);
  record->mark_restored(*last_entry == 0 ? Duration() : now - Time(Duration(*last_entry)));
  const auto booked = suspensions();
  if (!booked) return failure(booked);
  HistoryEntry entry{
      .time = now, .kind = HistoryKind::suspension, .actor = actor, .text = "Paused the fleet: " + reason};
  Step step{.fleet = std::move(*record), .history = {entry}};
  for (const StoredSuspension& each : *booked) {
    if (each.suspension.kind == SuspensionKind::pause) step.suspensions_dropped.push_back(each.id);
  }
  step.suspensions.push_back({booked->empty() ? 1 : booked->back().id + 1,
                              {SuspensionKind::pause, "fleet", since, std::nullopt, actor, reason}});
  return write(step).and_then([&] { return database_->put("restored", "id", "nonce", {1, *nonce}); }).map([&] {
    return entry;
  });
}

Result<std::optional<ClockReading>> Store::clock() {
  std::optional<ClockReading> found;
  const auto take = [&](const Database::Row& row) {
    found = ClockReading{Time(Duration(row.number(0))), std::string(row.text(1)), Duration(row.number(2)),
                         Duration(row.number(3)), row.number(4)};
    return Result<>();
  };
  return database_->run("SELECT time, boot, uptime, database_time, database_started FROM clock", {}, take).map([&] {
    return found;
  });
}

Result<ClockReading> Store::with_database_clock(ClockReading reading) {
  const auto take = [&](const Database::Row& row) {
    reading.database_time = Duration(row.number(0));
    reading.database_started = row.number(1);
    return Result<>();
  };
  return database_->run("SELECT " + database_clock(*database_), {}, take).map([&] { return reading; });
}

Result<> Store::write_clock(const ClockReading& reading) {
  return begin().and_then([&] { return database_->run("DELETE FROM clock"); }).and_then([&] {
    return database_->run(fmt::format("INSERT INTO clock VALUES (1, ?, ?, ?, {})", database_clock(*database_)),
                          {integer(reading.time), reading.boot, reading.uptime.count()});
  });
}

}  // namespace gpumend
