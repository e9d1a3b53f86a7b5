#include "agent/state.h"

#include <fcntl.h>
#include <sys/file.h>

#include "codec/health_fields.h"
#include "platform/log.h"
#include "platform/secret.h"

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
  field("acknowledged", value.spool.acknowledged);
  field("credential", value.credential);
  field("former_credential", value.former_credential);
  field("showing_faults", value.found.showing);
  field("unheard_faults", value.found.unacknowledged);
  field("unsettled_faults", value.found.unsettled);
  field("faults_heard_by", value.found.acknowledged_by);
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
void fields(Visitor& field, TrackedCondition& value) {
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

bool is_missing(const std::filesystem::path& path) {
  std::error_code error;
  return !std::filesystem::exists(path, error) && !error;
}

}  // namespace

Result<AgentState> load_state(const std::filesystem::path& folder, const NodeName& node) {
  const std::filesystem::path path = folder / "state.json";
  AgentState fresh{.node = node};
  if (is_missing(path)) return fresh;
  const auto json = read_file(path, max_state_bytes).and_then(codec::parse);
  if (json && json->contains("format") && (*json)["format"].is_number() && (*json)["format"] > fresh.format) {
    return fail("{} was written by a newer gpumend-agent; run that one", path.string());
  }
  auto state =
      json.and_then([](const codec::Json& each) { return codec::from_json<AgentState>(each, codec::Trust::own); });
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
    return codec::decode<SavedTrends>(text, codec::Trust::own);
  });
  return saved && saved->format == SavedTrends().format && saved->boot == boot ? std::move(saved->checks)
                                                                               : TrendStates();
}

Result<> save_trends(const std::filesystem::path& folder, const std::string& boot, TrendStates states) {
  return replace_file(folder / "trends.json", codec::encode(SavedTrends{.boot = boot, .checks = std::move(states)}),
                      Durability::survives_the_process);
}

Result<> save_state(const std::filesystem::path& folder, const AgentState& state, bool accepted,
                    Durability durability) {
  const std::filesystem::path path = folder / "credential";
  Result<> restored;
  const auto saved = read_secret(path);
  const bool damaged = !saved && (is_missing(path) || read_file(path));
  if (damaged || (accepted && saved != state.credential)) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    restored = replace_file(path, state.credential + "\n", Durability::survives_power_loss);
  }
  return replace_file(folder / "state.json", codec::encode(state), durability).and_then([&] { return restored; });
}

Result<bool> load_credential(const std::filesystem::path& folder, AgentState& state) {
  const std::filesystem::path path = folder / "credential";
  auto credential = read_secret(path);
  const bool is_new = !credential && (is_missing(path) || !plausible_secret(state.credential));
  if (!credential && !is_missing(path)) {
    log_warning(fmt::format("{}; {}", credential.error().message,
                            is_new ? "enrolling with a new credential" : "using the copy in state.json"));
  }
  if (is_new) credential = new_secret();
  if (is_new && !credential) return failure(credential);
  if (!credential || *credential == state.credential) return is_new;
  // A file that was cut short looks like any other credential. Only the controller can tell.
  if (state.former_credential.empty()) state.former_credential = state.credential;
  state.credential = std::move(*credential);
  return is_new;
}

Result<Descriptor> claim_state_folder(const std::filesystem::path& folder) {
  auto claim = claim_folder(folder);
  if (claim) return claim;
  // A file that can only be read can still be locked.
  auto lock = open_file(folder / "lock", O_RDONLY);
  if (lock && ::flock(lock->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return fail("{} is in use by another process", folder.string());
  log_warning(claim.error().message + "; going on without saving");
  return lock ? std::move(*lock) : Descriptor();
}

}  // namespace gpumend
