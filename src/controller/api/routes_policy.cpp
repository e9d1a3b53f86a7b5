// The policy in force, and what another would have cost.

#include "controller/api/command_body.h"
#include "controller/api/replays.h"
#include "policy/writer.h"

namespace gpumend {
namespace {

constexpr std::uint64_t most_seeds = 20;

struct ReplayBody {
  std::string policy;
  std::string world;
  Faults faults = Faults::history;
  std::uint64_t seeds = 5;
};

template <class Visitor>
void fields(Visitor& field, ReplayBody& value) {
  field.required("policy", value.policy);
  field("world", value.world);
  field("faults", value.faults);
  field("seeds", value.seeds);
}

codec::Json listed(std::span<const PolicySetting> settings, const Policy& otherwise, const char* word) {
  const std::vector<PolicySetting> others = settings_of(otherwise);
  codec::Json list = codec::Json::array();
  for (const PolicySetting& each : settings) {
    const auto other = std::ranges::find(others, each.key, &PolicySetting::key);
    list.push_back({{"key", each.key},
                    {"value", each.value},
                    {word, other == others.end() ? codec::Json() : codec::Json(other->value)}});
  }
  return list;
}

Response policy(const ApiCall& call) {
  const Settings& settings = call.controller->engine().settings();
  codec::Json overrides = codec::Json::array();
  for (const PolicyOverride& group : settings.overrides) {
    overrides.push_back(
        {{"name", group.name}, {"settings", listed(settings_of(group, settings.policy), settings.policy, "fleet")}});
  }
  codec::Json actions = codec::Json::array();
  for (const auto& [action, timeout] : settings.executors) actions.push_back(name_of(action));
  for (const auto& [action, executor] : settings.fabric.executors) actions.push_back(name_of(action));
  return {200, codec::dump({{"settings", listed(settings_of(settings.policy), Policy(), "default")},
                            {"overrides", std::move(overrides)},
                            {"actions", std::move(actions)},
                            {"text", write_policy(settings.policy, settings.overrides)}})};
}

Answer replay(const ApiCall& call) {
  // Once for its keys, and once for its texts, which keep their line ends.
  const auto body = codec::decode<ReplayBody>(call.body, codec::Trust::command).and_then([&](const ReplayBody&) {
    return codec::decode<ReplayBody>(call.body, codec::Trust::own);
  });
  if (!body) return error_response(400, body.error().message);
  if (body->seeds < 1 || body->seeds > most_seeds)
    return error_response(400, fmt::format("seeds: expected a number from 1 to {}", most_seeds));

  const Engine& engine = call.controller->engine();
  const Settings& settings = engine.settings();
  const auto observes = [](const PolicyOverride& each) { return each.policy.mode == Mode::observe; };
  const bool repairs = settings.policy.mode != Mode::observe && std::ranges::none_of(settings.overrides, observes);
  const auto order = std::make_shared<const ReplayOrder>(
      ReplayOrder{.current = repairs ? write_policy(settings.policy, settings.overrides) : "",
                  .proposed = body->policy,
                  .world = body->world,
                  .faults = body->faults,
                  .seeds = body->seeds,
                  .nodes = engine.places(),
                  .inventory = settings.inventory,
                  .folder = call.controller->config().data / "replay",
                  .open_store = call.controller->reader()});
  return DeferredResponse{[order](const std::stop_token& stop) { return run_replay(*order, stop); }, true};
}

}  // namespace

std::vector<Route> policy_routes() {
  return {{"GET", "/api/v1/policy", Role::viewer, policy}, {"POST", "/api/v1/replays", Role::operator_, replay}};
}

}  // namespace gpumend
