#include "controller/config/config.h"

#include "controller/config/config_sections.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "platform/log.h"
#include "policy/reader.h"

namespace gpumend {
namespace {

// One that could fit no node's name would be ignored without a word.
std::vector<std::string> read_node_patterns(const yaml::Value& value) {
  std::vector<std::string> patterns = value.texts();
  for (const std::string& pattern : patterns) {
    std::string example = pattern;
    std::ranges::replace_if(example, [](char c) { return c == '*' || c == '?'; }, 'a');
    if (!NodeName::parse(example)) {
      value.reject(
          fmt::format("'{}' can fit no node. Give each name as an item of the list, with * and ? but no ranges",
                      printable(pattern, 60)));
    }
  }
  return patterns;
}

void read_agents(const yaml::Value& value, Settings& settings) {
  value.allow({"heartbeat", "silence", "diskless", "absent"});
  if (const auto each = value.find("heartbeat")) {
    settings.heartbeat = each->duration();
    if (settings.heartbeat < 100ms || settings.heartbeat > 10min) each->reject("must be between 100ms and 10m");
  }
  settings.silence = std::max(settings.silence, 4 * settings.heartbeat);
  if (const auto each = value.find("silence")) {
    settings.silence = each->duration();
    if (settings.silence < 2 * settings.heartbeat) each->reject("must be at least two heartbeats");
  }
  if (const auto each = value.find("absent")) settings.agentless = read_node_patterns(*each);
  if (const auto each = value.find("diskless")) settings.diskless = read_node_patterns(*each);
}

void read_inventory(const yaml::Value& value, const std::filesystem::path& folder, Config& config) {
  constexpr std::size_t largest = 64U << 20U;
  const TextFile file{value.text(), value.require(read_file(folder / value.text(), largest))};
  InventoryTable table = value.require(read_inventory_table(file));
  config.settings.inventory = std::make_shared<const Inventory>(std::move(table.nodes));
  for (const std::string& note : table.notes) config.notes.push_back(fmt::format("{}: {}", printable(file.name), note));
  config.has_inventory_file = true;
  if (config.store.shared()) config.inventory_text = file.text;
}

void read_runbooks(const yaml::Value& all, const Catalog& catalog, Settings& settings) {
  for (const auto& [name, value] : all.entries()) {
    settings.runbooks[name == "default" ? name : value.require(catalog.require(name))->name] = printable(value.text());
  }
}

void read_policies(const yaml::Value& section, const Catalog& catalog, Config& config) {
  Settings& settings = config.settings;
  read_policy(section, catalog, PolicyUse::fleet, settings.policy);
  settings.overrides = read_overrides(section, catalog, PolicyUse::fleet, settings.policy,
                                      config.has_inventory_file ? settings.inventory.get() : nullptr);
  if (!settings.overrides.empty() && !config.has_inventory_file)
    config.warnings.emplace_back("policy.overrides apply only to nodes in an imported inventory");
}

void allow_top_keys(const yaml::Value& top) {
  top.allow({"listen",    "tls",    "allow_plain_http", "advertise", "request_rate", "log_format",
             "data",      "store",  "inventory",        "runbooks",  "agents",       "scheduler",
             "actions",   "fabric", "policy",           "redfish",   "ipmi",         "libvirt",
             "detectors", "notify", "evidence_timeout"});
}

void read_top(const yaml::Value& top, const std::filesystem::path& folder, const Catalog& catalog, Config& config) {
  allow_top_keys(top);
  read_store(top, folder, config);
  read_serving(top, folder, config);
  if (const auto inventory = top.find("inventory")) read_inventory(*inventory, folder, config);
  if (const auto runbooks = top.find("runbooks")) read_runbooks(*runbooks, catalog, config.settings);
  if (const auto agents = top.find("agents")) read_agents(*agents, config.settings);

  if (const auto each = top.find("evidence_timeout")) config.settings.evidence_timeout = each->duration();

  read_machines(top, folder, config);
  const bool has_scheduler = read_drivers(top, folder, config);
  read_detectors(top, folder, catalog, config);
  if (const auto targets = top.find("notify")) read_targets(*targets, folder, config);
  read_fabric(top, folder, catalog, config);
  const bool has_actions = !config.settings.executors.empty() || !config.drivers.port_executors.empty();
  if (!has_scheduler && !has_actions) config.settings.policy.mode = Mode::observe;
  if (const auto policy = top.find("policy")) read_policies(*policy, catalog, config);
  if (config.settings.policy.mode == Mode::observe) return;
  if (!has_scheduler)
    config.warnings.emplace_back("there is no scheduler, so no node is cordoned and each counts as idle");
  if (!has_actions) config.warnings.emplace_back("there are no actions, so every fault becomes a ticket");
}

// With the folder that its paths start at.
Result<std::pair<TextFile, std::filesystem::path>> read_config_file(const std::optional<std::filesystem::path>& path) {
  if (!path) return std::pair(TextFile(), std::filesystem::current_path());
  return read_file(*path).map([&](std::string text) {
    return std::pair(TextFile{path->string(), std::move(text)}, std::filesystem::absolute(*path).parent_path());
  });
}

}  // namespace

Result<Config> parse_config(const TextFile& file, const std::filesystem::path& folder, const Catalog& catalog) {
  Config config;
  const auto read = yaml::read(file, [&](const yaml::Value& top) { read_top(top, folder, catalog, config); });
  if (!read) return failure(read);
  return config;
}

Result<Config> load_config(const std::optional<std::filesystem::path>& path, const Catalog& catalog) {
  return read_config_file(path).and_then(
      [&](const auto& file) { return parse_config(file.first, file.second, catalog); });
}

void log_warnings(const Config& config) {
  for (const std::string& note : config.notes) log_info(note);
  for (const std::string& warning : config.warnings) log_warning(warning);
}

Result<StoreAddress> load_store_address(const std::optional<std::filesystem::path>& path) {
  const auto file = read_config_file(path);
  if (!file) return failure(file);
  Config config;
  const auto read = [&](const yaml::Value& top) {
    allow_top_keys(top);
    read_store(top, file->second, config);
  };
  return yaml::read(file->first, read).map([&] { return config.store; });
}

}  // namespace gpumend
