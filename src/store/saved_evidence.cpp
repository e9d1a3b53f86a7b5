#include "store/rows.h"

namespace gpumend {
namespace {

constexpr Duration saved_evidence_kept = 90 * 24h;

Database::EachRow append_saved_evidence(std::vector<SavedEvidence>& saved_evidence) {
  return [&saved_evidence](const Database::Row& row) {
    return NodeName::parse(row.text(1)).map([&](const NodeName& node) {
      saved_evidence.push_back({static_cast<std::uint64_t>(row.number(0)), node,
                                static_cast<std::uint64_t>(row.number(2)), Time(Duration(row.number(3))),
                                std::string(row.text(4)), static_cast<std::uint64_t>(row.number(5)),
                                std::string(row.text(6))});
    });
  };
}

}  // namespace

Result<> Store::write_saved_evidence(const std::vector<SavedEvidence>& saved_evidence) {
  for (const SavedEvidence& each : saved_evidence) {
    auto written =
        database_
            ->run(
                fmt::format("INSERT INTO exhibits VALUES ({}, ?, ?, ?, ?, ?, ?)", next_id("exhibits")),
                {each.node.str(), integer(each.repair), integer(each.time), each.name, integer(each.bytes), each.text})
            .and_then([&] {
              return database_->run("DELETE FROM exhibits WHERE time < ?", {integer(each.time - saved_evidence_kept)});
            });
    if (!written) return written;
  }
  return {};
}

Result<std::vector<SavedEvidence>> Store::saved_evidence(const Query& query) {
  std::vector<SavedEvidence> found;
  return database_
      ->run(page_of("id, node, repair, time, name, bytes, ''", "exhibits", query, "", ""),
            {query.node, "", integer(query.after), integer(query.limit)}, append_saved_evidence(found))
      .map([&] { return std::move(found); });
}

Result<std::optional<SavedEvidence>> Store::evidence_file(std::uint64_t id) {
  std::vector<SavedEvidence> found;
  return database_
      ->run("SELECT id, node, repair, time, name, bytes, text FROM exhibits WHERE id = ?", {integer(id)},
            append_saved_evidence(found))
      .map([&] { return found.empty() ? std::nullopt : std::optional(std::move(found.front())); });
}

}  // namespace gpumend
