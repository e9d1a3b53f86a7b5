// Reads the outside systems that talk to the controller: detectors, which ask for repairs, and the targets of `notify`.

#include "controller/config/config_sections.h"
#include "drivers/webhook/target_config.h"
#include "engine/requests.h"

namespace gpumend {
namespace {

void check_name(const std::string& name, const yaml::Value& value) {
  if (!NodeName::parse(name) || name.size() > 63) value.reject("a name has up to 63 letters, digits, '.', '-' and '_'");
}

// Reads the entry's `token`, if it has one.
void read_caller(const yaml::Value& entry, Caller caller, ConfigContext& context, Config& config) {
  const auto value = entry.find("token");
  if (!value) return;
  const std::string token = value->require(context.read_secret_source(*value).read());
  if (!plausible_secret(token)) value->reject("a token is one word of 16 or more characters");
  if (!config.callers.emplace(digest(token), std::move(caller)).second) value->reject("that is another's token too");
}

}  // namespace

void read_detectors(const yaml::Value& all, const Catalog& catalog, DriverReader& drivers, ConfigContext& context,
                    Config& config) {
  for (const auto& [name, value] : all.entries()) {
    check_name(name, value);
    value.allow({"trust", "token", "labels", "conditions"});
    const auto trust = value.find("trust");
    config.settings.detectors[name] = trust ? trust->choice<DetectorTrust>() : DetectorTrust::observe;
    drivers.read_detector(name, value);
    read_caller(value, {Role::detector, name}, context, config);
    if (const auto conditions = value.find("conditions")) {
      for (const auto& [type, asks] : conditions->entries())
        std::ignore = asks.require(signature_asked(catalog, asks.text()));
    }
  }
}

void read_targets(const yaml::Value& all, ConfigContext& context, Config& config) {
  for (const auto& [name, value] : all.entries()) {
    check_name(name, value);
    config.targets[name] = std::make_shared<Target>(read_target(value, context));
    read_caller(value, {Role::tracker, name}, context, config);
  }
}

}  // namespace gpumend
