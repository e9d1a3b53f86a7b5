#include "controller/config/config.h"

#include "controller/config/config_sections.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "platform/log.h"
#include "policy/reader.h"

namespace gpumend {
namespace {

// A pattern that could match no node's name is refused, because it would silently have no effect.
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

void read_policies(const yaml::Value& section, const Catalog& catalog, ConfigContext& context, Config& config) {
  Settings& settings = config.settings;
  read_policy(section, catalog, PolicyUse::fleet, settings.policy);
  settings.overrides =
      read_overrides(section, catalog, PolicyUse::fleet, settings.policy,
                     config.has_inventory_file ? settings.inventory.get() : nullptr, config.drivers.lists_partitions);
  const auto needs_inventory = [&](const PolicyOverride& each) {
    return !config.drivers.lists_partitions || !each.labels.empty();
  };
  if (std::ranges::any_of(settings.overrides, needs_inventory) && !config.has_inventory_file)
    context.warnings.emplace_back("policy.overrides apply only to nodes in an imported inventory");
}

void allow_top_keys(const yaml::Value& top, const DriverReader& drivers) {
  std::vector<std::string_view> keys{
      "listen", "tls",       "allow_plain_http", "advertise",       "request_rate", "log_format",
      "data",   "store",     "inventory",        "runbooks",        "agents",       "fabric",
      "policy", "detectors", "notify",           "evidence_timeout"};
  std::ranges::copy(drivers.top_keys(), std::back_inserter(keys));
  top.allow(keys);
}

// The engine does not see the drivers, so its settings say what they can do.
void describe_drivers(const Drivers& drivers, Settings& settings) {
  settings.scheduler_timeout = drivers.scheduler_timeout;
  settings.lists_nodes = drivers.lists_nodes;
  settings.reads_labels = drivers.reports_places;
  if (drivers.test_job) settings.test_job = drivers.test_job->timeout;
  settings.detectors = drivers.built_in_detectors;
  settings.bmc_address = drivers.bmc_address;
  for (const auto& [action, configured] : drivers.actions) {
    settings.executors[action] = configured.timeout;
    if (configured.works_through) settings.executor_kinds[action] = *configured.works_through;
  }
}

void read_top(const yaml::Value& top, const Catalog& catalog, ConfigContext& context, Config& config) {
  DriverReader drivers(context, config.drivers, registered_drivers());
  allow_top_keys(top, drivers);
  read_store(top, context, config);
  read_serving(top, context, config);
  if (const auto inventory = top.find("inventory")) read_inventory(*inventory, context.folder, config);
  if (const auto runbooks = top.find("runbooks")) read_runbooks(*runbooks, catalog, config.settings);
  if (const auto agents = top.find("agents")) read_agents(*agents, config.settings);
  if (const auto each = top.find("evidence_timeout")) config.settings.evidence_timeout = each->duration();

  drivers.read(top);
  describe_drivers(config.drivers, config.settings);
  if (const auto detectors = top.find("detectors")) read_detectors(*detectors, catalog, drivers, context, config);
  if (const auto targets = top.find("notify")) read_targets(*targets, context, config);
  read_fabric(top, catalog, drivers, context, config);

  const bool has_scheduler = config.drivers.scheduler_kind != no_scheduler;
  const bool has_actions = !config.drivers.actions.empty() || !config.drivers.port_executors.empty();
  if (!has_scheduler && !has_actions) config.settings.policy.mode = Mode::observe;
  if (const auto policy = top.find("policy")) read_policies(*policy, catalog, context, config);
  if (config.settings.policy.mode == Mode::observe) return;
  if (!has_scheduler)
    context.warnings.emplace_back("there is no scheduler, so no node is cordoned and each counts as idle");
  if (!has_actions) context.warnings.emplace_back("there are no actions, so every fault becomes a ticket");
}

// Returns the file, and the folder at which its relative paths start.
Result<std::pair<TextFile, std::filesystem::path>> read_config_file(const std::optional<std::filesystem::path>& path) {
  if (!path) return std::pair(TextFile(), std::filesystem::current_path());
  return read_file(*path).map([&](std::string text) {
    return std::pair(TextFile{path->string(), std::move(text)}, std::filesystem::absolute(*path).parent_path());
  });
}

}  // namespace

Result<Config> parse_config(const TextFile& file, const std::filesystem::path& folder, const Catalog& catalog) {
  Config config;
  ConfigContext context{folder};
  const auto read = yaml::read(file, [&](const yaml::Value& top) { read_top(top, catalog, context, config); });
  if (!read) return failure(read);
  config.programs = std::move(context.programs);
  config.warnings = std::move(context.warnings);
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
  ConfigContext context{file->second};
  const auto read = [&](const yaml::Value& top) {
    allow_top_keys(top, DriverReader(context, config.drivers, registered_drivers()));
    read_store(top, context, config);
  };
  return yaml::read(file->first, read).map([&] { return config.store; });
}

}  // namespace gpumend
