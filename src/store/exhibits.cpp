#include "store/rows.h"

namespace gpumend {
namespace {

constexpr Duration exhibits_kept = 90 * 24h;

Database::EachRow append_exhibit(std::vector<Exhibit>& exhibits) {
  return [&exhibits](const Database::Row& row) {
    return NodeName::parse(row.text(1)).map([&](const NodeName& node) {
      exhibits.push_back({static_cast<std::uint64_t>(row.number(0)), node, static_cast<std::uint64_t>(row.number(2)),
                          Time(Duration(row.number(3))), std::string(row.text(4)),
                          static_cast<std::uint64_t>(row.number(5)), std::string(row.text(6))});
    });
  };
}

}  // namespace

Result<> Store::write_exhibits(const std::vector<Exhibit>& exhibits) {
  for (const Exhibit& each : exhibits) {
    auto written =
        database_
            ->run(
                fmt::format("INSERT INTO exhibits VALUES ({}, ?, ?, ?, ?, ?, ?)", next_id("exhibits")),
                {each.node.str(), integer(each.repair), integer(each.time), each.name, integer(each.bytes), each.text})
            .and_then([&] {
              return database_->run("DELETE FROM exhibits WHERE time < ?", {integer(each.time - exhibits_kept)});
            });
    if (!written) return written;
  }
  return {};
}

Result<std::vector<Exhibit>> Store::exhibits(const Query& query) {
  std::vector<Exhibit> found;
  return database_
      ->run(page_of("id, node, repair, time, name, bytes, ''", "exhibits", query, "", ""),
            {query.node, "", integer(query.after), integer(query.limit)}, append_exhibit(found))
      .map([&] { return std::move(found); });
}

Result<std::optional<Exhibit>> Store::exhibit(std::uint64_t id) {
  std::vector<Exhibit> found;
  return database_
      ->run("SELECT id, node, repair, time, name, bytes, text FROM exhibits WHERE id = ?", {integer(id)},
            append_exhibit(found))
      .map([&] { return found.empty() ? std::nullopt : std::optional(std::move(found.front())); });
}

}  // namespace gpumend
