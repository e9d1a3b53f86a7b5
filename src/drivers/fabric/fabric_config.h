#pragma once

#include "drivers/config_context.h"
#include "drivers/fabric/fabric.h"

namespace gpumend {

// Reads `infiniband`, `sources`, `optics` and `timeout` from the `fabric` section.
[[nodiscard]] Surveyor read_surveyor(const yaml::Value& fabric, ConfigContext& context);

// Reads the entry of `actions` for an action on a port, except for its `timeout`.
[[nodiscard]] PortExecutor read_port_executor(Action action, const yaml::Value& value, const Surveyor& surveyor,
                                              ConfigContext& context);

}  // namespace gpumend
