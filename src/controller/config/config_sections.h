#pragma once

#include "controller/config/config.h"
#include "drivers/driver_reader.h"

// The readers of the sections that no driver owns. Only parse_config calls them, and it does so in this order.
namespace gpumend {

// Reads `data` and `store`.
void read_store(const yaml::Value& top, ConfigContext& context, Config& config);
// Reads how the controller is reached, and how it logs.
void read_serving(const yaml::Value& top, ConfigContext& context, Config& config);

void read_detectors(const yaml::Value& all, const Catalog& catalog, DriverReader& drivers, ConfigContext& context,
                    Config& config);
void read_targets(const yaml::Value& all, ConfigContext& context, Config& config);
// Reads `fabric`, and the actions on ports.
void read_fabric(const yaml::Value& top, const Catalog& catalog, DriverReader& drivers, ConfigContext& context,
                 Config& config);

}  // namespace gpumend
