// The history, in which each entry's hash covers the entry and the hash before it.

#include "platform/secret.h"
#include "store/rows.h"

namespace gpumend {
namespace {

constexpr std::string_view columns = "id, node, time, kind, actor, text, serial, signature, action";
constexpr int column_count = 9;

// Over netstrings, so that no text can move from one column to the next.
std::string chained(std::string_view previous, std::span<const Database::Value> values) {
  std::string all;
  const auto add = [&](std::string_view text) {
    all.append(std::to_string(text.size())).append(":").append(text).append(",");
  };
  add(previous);
  for (const Database::Value& value : values) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) add(std::to_string(*number));
    if (const auto* text = std::get_if<std::string_view>(&value)) add(*text);
  }
  return digest(all);
}

Result<HistoryEnd> read_end(Database& database) {
  HistoryEnd end;
  const auto take = [&](const Database::Row& row) {
    end = {static_cast<std::uint64_t>(row.number(0)), std::string(row.text(1))};
    return Result<>();
  };
  return database.run("SELECT entry, hash FROM history_end", {}, take).map([&] { return end; });
}

// Follows the entries in order, and keeps the first thing that is wrong.
struct Auditor {
  const std::optional<HistoryEnd>* anchor;
  Audit audit;

  void find(bool wrong, std::string_view problem) {
    if (wrong && audit.problem.empty()) audit.problem = fmt::format(fmt::runtime(problem), audit.end.entry + 1);
  }

  void take(const Database::Row& row) {
    std::array<Database::Value, column_count> values;
    int column = 0;
    for (Database::Value& each : values) each = row.value(column++);
    const std::string_view hash = row.text(column_count);
    find(row.number(0) != integer(audit.end.entry + 1), "entry {} is missing");
    find(hash != chained(audit.end.hash, values), "entry {} was changed");
    find(*anchor && (*anchor)->entry == audit.end.entry + 1 && (*anchor)->hash != hash,
         "entry {} does not have the anchor's hash, so it or one before it was rewritten");
    audit.end = {static_cast<std::uint64_t>(row.number(0)), std::string(hash)};
  }
};

}  // namespace

Result<> Store::write_history(const std::vector<HistoryEntry>& entries) {
  if (entries.empty()) return {};
  if (!history_end_) {
    // An entry that someone has added behind the end must not make every write fail. The audit shows it.
    auto end = read_end(*database_);
    const auto last = database_->number("SELECT coalesce(max(id), 0) FROM history");
    if (!end || !last) return end ? failure(last) : failure(end);
    end->entry = std::max(end->entry, static_cast<std::uint64_t>(*last));
    history_end_ = std::move(*end);
  }
  HistoryEnd& end = *history_end_;
  history_grew_ = true;
  static const std::string sql =
      fmt::format("INSERT INTO history ({}, hash) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", columns);
  for (const HistoryEntry& entry : entries) {
    const std::array texts{made_storable(entry.actor), made_storable(entry.text), made_storable(entry.serial),
                           made_storable(entry.signature)};
    std::array<Database::Value, column_count + 1> values{integer(++end.entry),
                                                         entry.node ? std::string_view(entry.node->str()) : "",
                                                         integer(entry.time),
                                                         name_of(entry.kind),
                                                         texts[0],
                                                         texts[1],
                                                         texts[2],
                                                         texts[3],
                                                         entry.action ? name_of(*entry.action) : ""};
    end.hash = chained(end.hash, std::span(values).first(column_count));
    values.back() = end.hash;
    if (auto written = database_->execute(sql, values, {}); !written) return written;
  }
  return {};
}

Result<> Store::write_history_end() {
  if (!std::exchange(history_grew_, false) || !history_end_) return {};
  return database_->put("history_end", "id", "entry, hash", {1, integer(history_end_->entry), history_end_->hash});
}

Result<std::vector<HistoryEntry>> Store::history(const Query& query) {
  std::vector<HistoryEntry> entries;
  const auto take = [&](const Database::Row& row) -> Result<> {
    const auto kind = from_name<HistoryKind>(row.text(3));
    if (!kind) return fail("history entry {} is damaged", row.number(0));
    const auto node = NodeName::parse(row.text(1));
    entries.push_back({.id = static_cast<std::uint64_t>(row.number(0)),
                       .node = node ? std::optional(*node) : std::nullopt,
                       .time = Time(Duration(row.number(2))),
                       .kind = *kind,
                       .actor = std::string(row.text(4)),
                       .text = std::string(row.text(5)),
                       .serial = std::string(row.text(6)),
                       .signature = std::string(row.text(7)),
                       .action = from_name<Action>(row.text(8))});
    return {};
  };
  const std::string page = page_of(columns, "history", query, "serial", query.serial);
  Result<> read = database_->run(page, {query.node, query.serial, integer(query.after), integer(query.limit)}, take);

  // Another node may have had a former name since, and its entries are not this one's.
  const std::string page_until =
      page_of(columns, "(SELECT * FROM history WHERE time <= ?5) AS earlier", query, "serial", query.serial);
  for (const FormerName& former : query.former_names) {
    if (read)
      read = database_->run(
          page_until,
          {former.name.str(), query.serial, integer(query.after), integer(query.limit), integer(former.until)}, take);
  }
  if (!read) return failure(read);
  if (query.former_names.empty()) return entries;
  std::ranges::sort(entries, {}, &HistoryEntry::id);
  entries.erase(std::ranges::unique(entries, {}, &HistoryEntry::id).begin(), entries.end());
  if (query.newest_first) std::ranges::reverse(entries);
  entries.resize(std::min(entries.size(), query.limit));
  return entries;
}

Result<bool> Store::holds(const HistoryEnd& entry) {
  return database_->number("SELECT 1 FROM history WHERE id = ? AND hash = ?", {integer(entry.entry), entry.hash})
      .map([](std::int64_t found) { return found == 1; });
}

Result<Audit> Store::audit(const std::optional<HistoryEnd>& anchor) {
  Auditor auditor{&anchor};
  const auto take = [&](const Database::Row& row) {
    auditor.take(row);
    return Result<>();
  };
  const auto end =
      database_->begin(Database::Purpose::read)
          .and_then([&] {
            return database_->run(fmt::format("SELECT {}, hash FROM history ORDER BY id", columns), {}, take);
          })
          .and_then([&] { return read_end(*database_); });
  // A controller's first start makes tokens, and records that.
  const auto tokens = end.and_then([&](const auto&) { return database_->number("SELECT count(*) FROM tokens"); });
  database_->roll_back();
  if (!tokens) return failure(tokens);
  Audit& audit = auditor.audit;
  auditor.find(*tokens > 0 && audit.end.entry == 0, "the entries from {} on are missing");
  auditor.find(std::max(end->entry, anchor.value_or(HistoryEnd()).entry) > audit.end.entry,
               "the entries from {} on are missing");
  auditor.find(*end != audit.end, "the entries before {} do not end where the store says that they do");
  return audit;
}

Result<HistoryEnd> HistoryEnd::parse(std::string_view text) {
  const auto parts = split(trim(text), ':');
  const auto entry = parts.size() == 2 ? to_number<std::uint64_t>(parts[0]) : std::nullopt;
  const auto hash = entry && *entry > 0 ? parse_fingerprint(parts[1]) : fail("");
  if (!entry || !hash) return fail("an anchor is ENTRY:HASH, as an earlier 'gpumend audit verify' printed it");
  return HistoryEnd{*entry, *hash};
}

}  // namespace gpumend
