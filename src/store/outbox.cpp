#include "codec/model_fields.h"
#include "store/rows.h"

namespace gpumend {
namespace {

// Those of tickets stay, since they hold the tracker's reference.
constexpr Duration deliveries_kept = 30 * 24h;

Database::EachRow append_delivery(std::vector<Delivery>& deliveries) {
  return [&deliveries](const Database::Row& row) {
    return append_to(deliveries)(row).map([&] { deliveries.back().id = static_cast<std::uint64_t>(row.number(1)); });
  };
}

}  // namespace

Result<> Store::write(const Delivery& delivery) {
  return begin()
      .and_then([&] {
        return database_->run(
            fmt::format("INSERT INTO outbox VALUES (coalesce(nullif(?, 0), {}), ?, ?, ?, ?, ?) ON CONFLICT (id) "
                        "DO UPDATE SET state = excluded.state, record = excluded.record",
                        next_id("outbox")),
            {integer(delivery.id), delivery.target, name_of(delivery.state),
             integer(delivery.ticket ? delivery.ticket->id : 0), integer(delivery.time), codec::encode(delivery)});
      })
      .and_then([&] {
        return database_->run("DELETE FROM outbox WHERE ticket = 0 AND time < ? AND state != 'pending'",
                              {integer(delivery.time - deliveries_kept)});
      });
}

Result<std::vector<Delivery>> Store::deliveries(const Query& query) {
  std::vector<Delivery> found;
  return database_
      ->run(page_of("record, id", "outbox", query, "state", query.state),
            {"", query.state, integer(query.after), integer(query.limit)}, append_delivery(found))
      .map([&] { return std::move(found); });
}

Result<std::optional<Delivery>> Store::next_delivery(const std::string& target) {
  std::vector<Delivery> found;
  Result<> read =
      database_->run("SELECT record, id FROM outbox WHERE target = ? AND state = 'pending' ORDER BY id LIMIT 1",
                     {target}, append_delivery(found));
  if (!read) return failure(read);
  if (found.empty()) return std::nullopt;
  Delivery next = found.front();
  if (!next.ticket || next.ticket->state == TicketState::open) return next;
  read = database_->run(
      "SELECT record, id FROM outbox WHERE ticket = ? AND target = ? AND id < ? ORDER BY id DESC LIMIT 1",
      {integer(next.ticket->id), target, integer(next.id)}, append_delivery(found));
  if (!read) return failure(read);
  next.reference = found.back().reference;
  return next;
}

}  // namespace gpumend
