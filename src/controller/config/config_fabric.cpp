#include "controller/config/config_sections.h"
#include "drivers/fabric/fabric_config.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr std::uint64_t max_sweeps_at_once = 2048;

// The value names a built-in profile or a file.
Profile read_profile(const yaml::Value& value, const Catalog& catalog, const ConfigContext& context) {
  const std::string name = value.text();
  if (name.find_first_of("/.") == std::string::npos) return value.require(find_profile(name, catalog.profiles()));
  return value.require(parse_profile({name, value.require(read_file(context.folder / name))}, catalog.profiles()));
}

FabricSettings::Sweeps read_sweeps(const yaml::Value& value, const Catalog& catalog, DriverReader& drivers,
                                   const ConfigContext& context) {
  FabricSettings::Sweeps sweeps;
  if (const auto each = value.find("timeout")) sweeps.timeout = each->positive_duration();
  drivers.read_sweeper(value, {"every", "at_once", "timeout", "tolerance", "oversubscription", "profile"},
                       sweeps.timeout);
  if (const auto each = value.find("every"))
    sweeps.every = each->text() == "never" ? std::nullopt : std::optional(each->positive_duration());
  if (const auto each = value.find("at_once")) {
    sweeps.at_once = each->at_least(1);
    if (sweeps.at_once > max_sweeps_at_once) each->reject(fmt::format("must be at most {}", max_sweeps_at_once));
  }
  if (const auto each = value.find("tolerance")) {
    sweeps.standards.tolerance = each->percent() / 100;
    if (sweeps.standards.tolerance < 0.01 || sweeps.standards.tolerance > 0.7) each->reject("must be from 1% to 70%");
  }
  if (const auto each = value.find("oversubscription")) {
    sweeps.standards.oversubscription = each->positive_real();
    if (sweeps.standards.oversubscription < 1) each->reject("must be at least 1");
  }
  if (const auto each = value.find("profile")) sweeps.standards.profile = read_profile(*each, catalog, context);
  return sweeps;
}

void read_fabric_section(const yaml::Value& value, const Catalog& catalog, DriverReader& drivers,
                         ConfigContext& context, Config& config) {
  const auto surveyor =
      std::make_shared<Surveyor>(read_surveyor(value, {"every", "min_capacity", "max_disabled", "sweep"}, context));
  config.drivers.surveyor = surveyor;
  FabricSettings& settings = config.settings.fabric;
  settings.enabled = true;
  if (const auto each = value.find("every")) {
    settings.every = each->duration();
    if (settings.every < 100ms) each->reject("must be at least 100ms");
  }
  settings.longest_survey =
      surveyor->timeout * static_cast<int>(surveyor->commands.size() + 5) + 2 * config.settings.scheduler_timeout;
  if (const auto each = value.find("min_capacity")) settings.min_capacity = each->percent() / 100;
  if (const auto each = value.find("max_disabled")) settings.max_disabled = each->number();
  if (const auto each = value.find("sweep")) settings.sweeps = read_sweeps(*each, catalog, drivers, context);
}

void read_port_action(Action action, const yaml::Value& value, ConfigContext& context, Config& config) {
  if (!config.settings.fabric.enabled) value.reject("this needs a 'fabric' section");
  const auto executor =
      std::make_shared<PortExecutor>(read_port_executor(action, value, *config.drivers.surveyor, context));
  config.drivers.port_executors[action] = executor;
  const auto timeout = value.find("timeout");
  config.settings.fabric.executors[action] = {
      timeout ? timeout->positive_duration() : traits_of(action).default_timeout, executor->only_infiniband};
}

}  // namespace

void read_fabric(const yaml::Value& top, const Catalog& catalog, DriverReader& drivers, ConfigContext& context,
                 Config& config) {
  if (const auto fabric = top.find("fabric")) read_fabric_section(*fabric, catalog, drivers, context, config);
  const auto actions = top.find("actions");
  if (!actions) return;
  for (const auto& [name, value] : actions->entries()) {
    if (const auto action = value.choice<Action>(name); on_a_port(action))
      read_port_action(action, value, context, config);
  }
}

}  // namespace gpumend
