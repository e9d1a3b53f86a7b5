#include "drivers/fabric/fabric_config.h"

namespace gpumend {
namespace {

enum class PortVia : std::uint8_t { infiniband, command };
constexpr auto names_of(PortVia) { return words("infiniband", "command"); }

std::vector<std::string> read_arguments(const yaml::Value& value, ConfigContext& context) {
  std::vector<std::string> arguments = value.texts();
  if (arguments.empty() || arguments.front().empty()) value.reject("the list must start with a program");
  context.add_program(arguments.front());
  return arguments;
}

// A wrong placeholder is reported at `place`.
CommandTemplate port_command(const yaml::Value& place, std::vector<std::string> arguments) {
  return place.require(CommandTemplate::parse(std::move(arguments), {"device", "port", "guid", "lid"}));
}

void read_infiniband(const yaml::Value& value, ConfigContext& context, Surveyor& surveyor) {
  if (!value.is_mapping()) {
    if (value.boolean()) surveyor.infiniband.emplace();
    return;
  }
  value.allow({"prefix"});
  const auto prefix = value.find("prefix");
  surveyor.infiniband = prefix ? read_arguments(*prefix, context) : std::vector<std::string>();
}

void read_source(const yaml::Value& value, ConfigContext& context, Surveyor& surveyor) {
  value.allow({"file", "run"});
  const auto file = value.find("file");
  if (file.has_value() == value.find("run").has_value()) value.reject("a source has either 'file' or 'run'");
  if (!file) return surveyor.commands.push_back(read_arguments(value.at("run"), context));
  const std::filesystem::path& path = surveyor.files.emplace_back(context.folder / file->text());
  if (std::error_code error; !std::filesystem::exists(path, error))
    context.warnings.push_back(path.string() + " is missing");
}

}  // namespace

Surveyor read_surveyor(const yaml::Value& fabric, std::initializer_list<std::string_view> common_keys,
                       ConfigContext& context) {
  std::vector<std::string_view> keys{"infiniband", "sources", "optics", "timeout"};
  keys.insert(keys.end(), common_keys);
  fabric.allow(keys);
  Surveyor surveyor{.folder = context.folder};
  if (const auto each = fabric.find("infiniband")) read_infiniband(*each, context, surveyor);
  if (const auto sources = fabric.find("sources")) {
    for (const yaml::Value& source : sources->items()) read_source(source, context, surveyor);
  }
  if (const auto each = fabric.find("optics")) surveyor.optics = port_command(*each, read_arguments(*each, context));
  if (const auto each = fabric.find("timeout")) surveyor.timeout = each->positive_duration();
  return surveyor;
}

PortExecutor read_port_executor(Action action, const yaml::Value& value, const Surveyor& surveyor,
                                ConfigContext& context) {
  value.allow({"via", "run", "undo", "timeout"});
  const bool disables = action == Action::port_disable;
  const yaml::Value via = value.at("via");
  const bool infiniband = via.choice<PortVia>() == PortVia::infiniband;
  if (infiniband && !surveyor.infiniband) via.reject("this needs 'infiniband' under 'fabric'");
  if (infiniband) value.allow({"via", "timeout"});
  if (!disables) value.allow({"via", "run", "timeout"});
  const auto command = [&](const char* key, const char* verb) {
    if (!infiniband) return port_command(value.at(key), read_arguments(value.at(key), context));
    std::vector<std::string> arguments = surveyor.infiniband.value_or(std::vector<std::string>());
    arguments.insert(arguments.end(), {"ibportstate", "-G", "{guid}", "{port}", verb});
    return port_command(via, std::move(arguments));
  };
  return {command("run", disables ? "disable" : "reset"),
          disables ? std::optional(command("undo", "enable")) : std::nullopt, context.folder, infiniband};
}

}  // namespace gpumend
