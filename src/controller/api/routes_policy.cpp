// Routes that show the policy in force, and what another policy would have cost.

#include "controller/api/replays.h"
#include "controller/api/typed_route.h"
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
  field.required("policy", value.policy, "YAML");
  field("world", value.world, "YAML");
  field("faults", value.faults);
  field("seeds", value.seeds, {"", 1, most_seeds});
}

// A setting, beside the value that it would have if it were not set.
struct ComparedSetting {
  PolicySetting setting;
  std::optional<std::string> otherwise;
};

struct FleetSetting : ComparedSetting {};
template <class Visitor>
void fields(Visitor& field, FleetSetting& value) {
  field("key", value.setting.key);
  field("value", value.setting.value);
  field("default", value.otherwise);
}

struct OverrideSetting : ComparedSetting {};
template <class Visitor>
void fields(Visitor& field, OverrideSetting& value) {
  field("key", value.setting.key);
  field("value", value.setting.value);
  field("fleet", value.otherwise);
}

struct ListedOverride {
  std::string name;
  std::vector<OverrideSetting> settings;
};
template <class Visitor>
void fields(Visitor& field, ListedOverride& value) {
  field("name", value.name);
  field("settings", value.settings);
}

struct PolicyReply {
  std::vector<FleetSetting> settings;
  std::vector<ListedOverride> overrides;
  std::vector<Action> actions;
  std::string text;
};
template <class Visitor>
void fields(Visitor& field, PolicyReply& value) {
  field("settings", value.settings);
  field("overrides", value.overrides);
  field("actions", value.actions);
  field("text", value.text, "The same as YAML");
}

template <class Compared>
std::vector<Compared> compare_settings(std::span<const PolicySetting> settings, const Policy& otherwise) {
  const std::vector<PolicySetting> others = settings_of(otherwise);
  std::vector<Compared> compared;
  for (const PolicySetting& each : settings) {
    const auto other = std::ranges::find(others, each.key, &PolicySetting::key);
    compared.push_back({{each, other == others.end() ? std::nullopt : std::optional(other->value)}});
  }
  return compared;
}

ApiReply<PolicyReply> show_policy(const ApiCall& call) {
  const Settings& settings = call.controller->engine().settings();
  PolicyReply reply{.settings = compare_settings<FleetSetting>(settings_of(settings.policy), Policy()),
                    .text = write_policy(settings.policy, settings.overrides)};
  for (const PolicyOverride& group : settings.overrides) {
    reply.overrides.push_back(
        {group.name, compare_settings<OverrideSetting>(settings_of(group, settings.policy), settings.policy)});
  }
  for (const auto& [action, timeout] : settings.executors) reply.actions.push_back(action);
  for (const auto& [action, executor] : settings.fabric.executors) reply.actions.push_back(action);
  return reply;
}

ApiReply<ReplayJson> replay_policy(const ApiCall& call, const ReplayBody&) {
  // The route has checked the keys, but it strips line ends from text, and YAML needs them. So decode the body again.
  const auto body = codec::decode<ReplayBody>(call.body, codec::Trust::own);
  if (!body) return api_error(400, body.error().message);
  if (body->seeds < 1 || body->seeds > most_seeds)
    return api_error(400, fmt::format("seeds: expected a number from 1 to {}", most_seeds));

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
  return ApiReply<ReplayJson>::later([order](const std::stop_token& stop) { return run_replay(*order, stop); },
                                     /*is_replay=*/true);
}

}  // namespace

std::vector<Route> policy_routes() {
  return {
      get_route("/api/v1/policy", Role::viewer, show_policy, "The policy in force, defaults included"),
      post_route(
          "/api/v1/replays", Role::operator_, replay_policy,
          "Replay a proposed policy beside the current one and the oracle. One runs at a time, for at most 10 minutes")
          .replying("What 'gpumend replay --json' prints"),
  };
}

}  // namespace gpumend
