#include "controller/config/shared_settings.h"

#include "codec/codec.h"
#include "inventory/csv.h"
#include "policy/reader.h"
#include "policy/writer.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Caller& value) {
  field.required("role", value.role);
  field.required("name", value.name);
}

namespace {

struct SharedAgents {
  Duration heartbeat{};
  Duration silence{};
  std::vector<std::string> absent;
  std::vector<std::string> diskless;
};
template <class Visitor>
void fields(Visitor& field, SharedAgents& value) {
  field.required("heartbeat", value.heartbeat);
  field.required("silence", value.silence);
  field("absent", value.absent);
  field("diskless", value.diskless);
}

struct SharedFabric {
  double min_capacity = 0;
  std::size_t max_disabled = 0;
  bool sweeps = false;
};
template <class Visitor>
void fields(Visitor& field, SharedFabric& value) {
  field.required("min_capacity", value.min_capacity);
  field.required("max_disabled", value.max_disabled);
  field("sweeps", value.sweeps);
}

// Its keys are those of the configuration, so that they can be named to an operator.
struct SharedRecord {
  std::string policy;
  std::string inventory;  // a digest of the file; empty if the inventory is imported
  std::string scheduler;
  std::map<std::string, Duration> actions;
  std::map<std::string, DetectorTrust> detectors;
  std::map<std::string, Caller> tokens;  // of detectors and trackers, by their digests
  SharedAgents agents;
  SharedFabric fabric;
  std::map<std::string, std::string> runbooks;
  Duration evidence_timeout{};
};
template <class Visitor>
void fields(Visitor& field, SharedRecord& value) {
  field.required("policy", value.policy);
  field("inventory", value.inventory);
  field("scheduler", value.scheduler);
  field("actions", value.actions);
  field("detectors", value.detectors);
  field("tokens", value.tokens);
  field.required("agents", value.agents);
  field.required("fabric", value.fabric);
  field("runbooks", value.runbooks);
  field("evidence_timeout", value.evidence_timeout);
}

Result<> impose_policy(const std::string& text, const Catalog& catalog, Settings& settings) {
  return yaml::read({"the policy in force", text}, [&](const yaml::Value& section) {
    settings.policy = Policy();
    read_policy(section, catalog, PolicyUse::fleet, settings.policy);
    settings.overrides = read_overrides(section, catalog, PolicyUse::fleet, settings.policy, nullptr);
  });
}

void impose_actions(const std::map<std::string, Duration>& timeouts, Settings& settings) {
  const auto not_in_force = [&](const auto& each) { return !timeouts.contains(std::string(name_of(each.first))); };
  std::erase_if(settings.executors, not_in_force);
  std::erase_if(settings.fabric.executors, not_in_force);
  for (auto& [action, timeout] : settings.executors) timeout = timeouts.at(std::string(name_of(action)));
  for (auto& [action, executor] : settings.fabric.executors)
    executor.timeout = timeouts.at(std::string(name_of(action)));
}

}  // namespace

StoredSettings shared_settings_of(const Config& config) {
  const Settings& settings = config.settings;
  SharedRecord record{
      .policy = write_policy(settings.policy, settings.overrides),
      .inventory = config.has_inventory_file ? digest(config.inventory_text) : "",
      .scheduler = std::string(config.drivers.scheduler_kind),
      .detectors = settings.detectors,
      .tokens = config.callers,
      .agents = {settings.heartbeat, settings.silence, settings.agentless, settings.diskless},
      .fabric = {settings.fabric.min_capacity, settings.fabric.max_disabled, settings.fabric.sweeps.has_value()},
      .runbooks = settings.runbooks,
      .evidence_timeout = settings.evidence_timeout};
  for (const auto& [action, timeout] : settings.executors) record.actions.emplace(name_of(action), timeout);
  for (const auto& [action, executor] : settings.fabric.executors)
    record.actions.emplace(name_of(action), executor.timeout);
  return {codec::encode(record), config.inventory_text};
}

std::string digest_of(const StoredSettings& settings) { return digest(settings.record); }

std::string differences(const StoredSettings& one, const StoredSettings& other) {
  const codec::Json first = codec::parse(one.record).value_or(codec::Json::object());
  const codec::Json second = codec::parse(other.record).value_or(codec::Json::object());
  std::vector<std::string> keys;
  for (const auto& item : first.items()) {
    if (second.value(item.key(), codec::Json()) != item.value()) keys.push_back(item.key());
  }
  return join(keys, ", ");
}

Result<> impose(const StoredSettings& stored, const Catalog& catalog, Config& config) {
  auto record = codec::decode<SharedRecord>(stored.record, codec::Trust::own);
  if (!record) return fail("the settings in force are damaged: {}", record.error().message);
  Settings& settings = config.settings;
  if (auto read = impose_policy(record->policy, catalog, settings); !read) return read;
  config.has_inventory_file = !record->inventory.empty();
  if (config.has_inventory_file) {
    auto rows = parse_inventory({"the inventory in force", stored.inventory});
    if (!rows) return failure(rows);
    settings.inventory = std::make_shared<const Inventory>(std::move(*rows));
  }
  impose_actions(record->actions, settings);
  settings.detectors = std::move(record->detectors);
  config.callers = std::move(record->tokens);
  settings.heartbeat = record->agents.heartbeat;
  settings.silence = record->agents.silence;
  settings.agentless = std::move(record->agents.absent);
  settings.diskless = std::move(record->agents.diskless);
  settings.fabric.min_capacity = record->fabric.min_capacity;
  settings.fabric.max_disabled = record->fabric.max_disabled;
  if (!record->fabric.sweeps) settings.fabric.sweeps.reset();
  settings.runbooks = std::move(record->runbooks);
  settings.evidence_timeout = record->evidence_timeout;
  if (record->scheduler != config.drivers.scheduler_kind) {
    settings.policy.mode = Mode::observe;
    for (PolicyOverride& group : settings.overrides) group.policy.mode = Mode::observe;
  }
  return {};
}

}  // namespace gpumend
