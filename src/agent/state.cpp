#include "agent/state.h"

#include "platform/log.h"
#include "wire/health_fields.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, FileCursor& value) {
  field("base", value.base);
  field("start", value.start);
  field("offset", value.offset);
  field("tail", value.tail);
  field("modified", value.modified);
  field("emptied", value.emptied);
}

template <class Visitor>
void fields(Visitor& field, AgentState& value) {
  field.required("format", value.format);
  field.required("node", value.node);
  field("enrolled_at", value.enrolled_at);
  field("cursor", value.cursor.mark);
  field("file", value.cursor.file);
  field("spool", value.spool.batches);
  field("front_sent", value.spool.front_sent);
  field("verdict", value.verdict);
  field("last_repair", value.last_repair);
}

struct SavedTrends {
  std::uint64_t format = 1;
  std::string boot;
  TrendStates checks;
};

template <class Visitor>
void fields(Visitor& field, Rise& value) {
  field("at_ms", value.at);
  field("by", value.by);
}

template <class Visitor>
void fields(Visitor& field, Counter& value) {
  field("key", value.key);
  field("last", value.last);
  field("rises", value.rises);
}

template <class Visitor>
void fields(Visitor& field, Sighting& value) {
  field("signal", value.signal);
  field("seen_ms", value.seen);
  field("raised", value.raised);
  field("absent_since_ms", value.absent_since);
}

template <class Visitor>
void fields(Visitor& field, UsedPort& value) {
  field("name", value.name);
  field("rate", value.rate);
  field("outages", value.outages);
}

template <class Visitor>
void fields(Visitor& field, TrendState& value) {
  field("counters", value.counters);
  field("conditions", value.conditions);
  field("ports", value.ports);
  field("gpus", value.gpus);
}

template <class Visitor>
void fields(Visitor& field, SavedTrends& value) {
  field("format", value.format);
  field("boot", value.boot);
  field("checks", value.checks);
}

namespace {

constexpr std::size_t max_state_bytes = 16U << 20U;

}  // namespace

Result<AgentState> load_state(const std::filesystem::path& folder, const NodeName& node) {
  const std::filesystem::path path = folder / "state.json";
  AgentState fresh{.node = node};
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return fresh;
  const auto text = read_file(path, max_state_bytes);
  if (!text) return failure(text);
  const auto json = wire::parse(*text);
  if (json && json->contains("format") && (*json)["format"].is_number() && (*json)["format"] > fresh.format) {
    return fail("{} was written by a newer gpumend-agent; run that one", path.string());
  }
  auto state =
      json.and_then([](const wire::Json& each) { return wire::from_json<AgentState>(each, wire::Trust::own); });
  if (!state) {
    log_warning(fmt::format("{} is damaged ({}); reading this boot's log again", path.string(), state.error().message));
    return fresh;
  }
  if (state->node != node) {
    return fail("{} belongs to the node {}, not {}; give another --state, or empty it", folder.string(),
                state->node.str(), node.str());
  }
  state->spool.front_sent = state->spool.front_sent && !state->spool.batches.empty();
  return state;
}

TrendStates load_trends(const std::filesystem::path& folder, const std::string& boot) {
  auto saved = read_file(folder / "trends.json", max_state_bytes).and_then([](const std::string& text) {
    return wire::decode<SavedTrends>(text, wire::Trust::own);
  });
  return saved && saved->format == SavedTrends().format && saved->boot == boot ? std::move(saved->checks)
                                                                               : TrendStates();
}

Result<> save_trends(const std::filesystem::path& folder, const std::string& boot, TrendStates states) {
  return replace_file(folder / "trends.json", wire::encode(SavedTrends{.boot = boot, .checks = std::move(states)}),
                      Durability::survives_the_process);
}

Result<> save_state(const std::filesystem::path& folder, const AgentState& state, Durability durability) {
  return replace_file(folder / "state.json", wire::encode(state), durability);
}

}  // namespace gpumend
