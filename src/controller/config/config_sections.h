#pragma once

#include "codec/yaml/document.h"
#include "controller/config/config.h"

// Internal to the reading of the configuration.
namespace gpumend {

// Reads `data` and `store`.
void read_store(const yaml::Value& top, const std::filesystem::path& folder, Config& config);
// Reads how the controller is reached, and how it logs. The store has been read.
void read_serving(const yaml::Value& top, const std::filesystem::path& folder, Config& config);

// Reads `scheduler` and `actions`. Returns whether there is a scheduler.
bool read_drivers(const yaml::Value& top, const std::filesystem::path& folder, Config& config);

// Reads `redfish`, `ipmi` and `libvirt`.
void read_machines(const yaml::Value& top, const std::filesystem::path& folder, Config& config);

void read_kubernetes(const yaml::Value& scheduler, const std::filesystem::path& folder, Config& config);

// The scheduler has been read.
void read_detectors(const yaml::Value& top, const std::filesystem::path& folder, const Catalog& catalog,
                    Config& config);
void read_targets(const yaml::Value& all, const std::filesystem::path& folder, Config& config);

// `{file: PATH}` or `{env: NAME}`. One that cannot be read now is warned of.
SecretSource read_secret_source(const yaml::Value& value, const std::filesystem::path& folder, Config& config);
HttpRoute read_tls(const yaml::Value& value, const std::filesystem::path& folder);

// Reads `fabric`, and the actions on ports. The scheduler has been read.
void read_fabric(const yaml::Value& top, const std::filesystem::path& folder, const Catalog& catalog, Config& config);

// A name with a '/' starts at `folder`, and is warned of if it cannot be run. A bare one is looked up in PATH.
std::string program_at(const std::string& name, const std::filesystem::path& folder, Config& config);

}  // namespace gpumend
