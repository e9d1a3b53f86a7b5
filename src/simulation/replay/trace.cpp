// Telling a trace's form, and taking its JSON apart.

#include "simulation/replay/trace.h"

#include "codec/model_fields.h"
#include "inventory/table.h"
#include "simulation/replay/sheet.h"

namespace gpumend::replay {
namespace {

using codec::Json;

std::string cell_of(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return "";
  return found->is_string() ? std::string(trim(printable(found->get<std::string>()))) : codec::dump(*found);
}

Result<Sheet> read_events(const Json& events) {
  Sheet sheet{.unit = "event", .of_events = true};
  for (const Json& event : events) {
    const std::size_t number = sheet.rows.size() + 1;
    for (const char* key : {"node_id", "event_time", "event_type", "fault_type"}) {
      if (!event.contains(key)) return fail("event {}: the key '{}' is missing", number, key);
    }
    const Json& type = event.at("fault_type");
    sheet.rows.push_back({.number = number,
                          .node = cell_of(event, "node_id"),
                          .start = cell_of(event, "event_time"),
                          .event = cell_of(event, "event_type"),
                          .group = cell_of(type, "Class"),
                          .fault = type.is_object() ? cell_of(type, "Desc") : cell_of(event, "fault_type")});
  }
  return sheet;
}

Result<Trace> read_history(const Json& entries, const Descriptions& descriptions) {
  std::vector<HistoryEntry> history;
  for (const Json& each : entries) {
    auto entry = codec::from_json<HistoryEntry>(each, codec::Trust::peer);
    if (!entry) return fail("item {}: {}", history.size() + 1, entry.error().message);
    history.push_back(std::move(*entry));
  }
  return trace_of_history(history, descriptions);
}

Result<Trace> read_any(const std::string& text, const Descriptions& descriptions) {
  const auto of_sheet = [&](const Sheet& sheet) { return trace_of_sheet(sheet, descriptions); };
  const auto first = text.find_first_not_of(" \t\n");
  if (first == std::string::npos) return fail("it is empty");
  if (text[first] != '[' && text[first] != '{') return read_table(text).and_then(of_sheet);
  const auto json = codec::parse(text);
  if (!json) return failure(json);
  if (!json->is_array()) return fail("expected a JSON list of events, or what 'gpumend history --json' prints");
  if (!json->empty() && json->front().contains("kind")) return read_history(*json, descriptions);
  return read_events(*json).and_then(of_sheet);
}

}  // namespace

Result<> check_span(const Trace& trace, Duration span) {
  if (trace.faults.empty() || span >= trace.faults.back().start) return {};
  return fail("--span: the trace's last fault starts after {}", format_duration(trace.faults.back().start));
}

Result<Trace> read_trace(const TextFile& file, const Descriptions& descriptions) {
  auto trace = decode_table(file.text).and_then([&](const std::string& text) { return read_any(text, descriptions); });
  if (!trace) return fail("{}: {}", file.name, trace.error().message);
  trace->source = file.name;
  return trace;
}

}  // namespace gpumend::replay
