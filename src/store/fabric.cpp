// The fabric's tables.

#include "codec/fabric_fields.h"
#include "store/rows.h"

namespace gpumend {
namespace {

// A test's conclusions are permanent. Its sweeps are some kilobytes each.
constexpr Duration sweeps_kept = 30 * 24h;

}  // namespace

Result<> Store::load_fabric(FabricRecords& fabric) {
  Result<> read = database_->run("SELECT record FROM links", {}, append_to(fabric.links));
  if (read) read = database_->run("SELECT record FROM coverage", {}, append_to(fabric.coverage));
  if (read) {
    read = database_->run(
        "SELECT record FROM fabric_faults WHERE state != 'closed' OR id > (SELECT max(id) - 10000 FROM fabric_faults) "
        "ORDER BY id",
        {}, append_to(fabric.faults));
  }
  if (!read) return read;
  return database_->run("SELECT record FROM fabric_tests WHERE state IN ('queued', 'running') ORDER BY id", {},
                        append_to(fabric.tests));
}

Result<> Store::write_fabric(const FabricChanges& changes) {
  Result<> written;
  const auto run = [&](const char* sql, std::initializer_list<Database::Value> values) {
    if (written) written = database_->run(sql, values);
  };
  const auto put = [&](const char* table, const char* key, const char* rest,
                       std::initializer_list<Database::Value> values) {
    if (written) written = database_->put(table, key, rest, values);
  };
  for (const std::string& id : changes.links_dropped) run("DELETE FROM links WHERE id = ?", {id});
  for (const Link& each : changes.links) put("links", "id", "record", {each.id(), codec::encode(each)});
  for (const Coverage& each : changes.coverage) put("coverage", "name", "record", {each.name, codec::encode(each)});
  for (const FabricFault& each : changes.faults) {
    put("fabric_faults", "id", "node, state, record",
        {integer(each.id), each.device.str(), name_of(each.state), codec::encode(each)});
  }
  for (const SweepRecord& each : changes.sweeps) {
    run("INSERT INTO sweeps VALUES (?, ?, ?, ?)",
        {integer(each.id), integer(each.test), integer(each.time), codec::encode(each)});
  }
  for (const SweepVerdict& each : changes.verdicts)
    put("sweep_verdicts", "id", "verdict, why", {integer(each.sweep), name_of(each.verdict), each.why});
  for (const FabricTest& each : changes.tests) {
    put("fabric_tests", "id", "state, record", {integer(each.id), name_of(each.state), codec::encode(each)});
    const std::int64_t oldest = integer(each.created - sweeps_kept);
    run("DELETE FROM sweep_verdicts WHERE id IN (SELECT id FROM sweeps WHERE time < ?)", {oldest});
    run("DELETE FROM sweeps WHERE time < ?", {oldest});
  }
  return written;
}

Result<std::vector<FabricFault>> Store::fabric_faults(const Query& query) {
  return read_page<FabricFault>(*database_, "fabric_faults", query);
}

Result<std::vector<FabricTest>> Store::fabric_tests(const Query& query) {
  return read_page<FabricTest>(*database_, "fabric_tests", query);
}

Result<std::vector<SweepRecord>> Store::sweeps(const Query& query) {
  std::vector<SweepRecord> records;
  const auto take = [&, append = append_to(records)](const Database::Row& row) {
    return append(row).map([&] {
      records.back().verdict = from_name<CheckOutcome>(row.text(1)).value_or(CheckOutcome::unknown);
      records.back().why = row.text(2);
    });
  };
  const auto read = database_->run(
      fmt::format("SELECT record, coalesce(verdict, ''), coalesce(why, 'its round had not ended') FROM sweeps "
                  "LEFT JOIN sweep_verdicts USING (id) WHERE {} AND {}",
                  query.test == 0 ? "?1 = 0" : "test = ?1", paging(query)),
      {integer(query.test), "", integer(query.after), integer(query.limit)}, take);
  if (!read) return failure(read);
  return records;
}

}  // namespace gpumend
