#include "agent/state.h"

#include "platform/log.h"
#include "wire/model_fields.h"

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

Result<> save_state(const std::filesystem::path& folder, const AgentState& state, Durability durability) {
  return replace_file(folder / "state.json", wire::encode(state), durability);
}

}  // namespace gpumend
