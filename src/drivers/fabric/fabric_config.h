#pragma once

#include "drivers/config_context.h"
#include "drivers/fabric/fabric.h"

namespace gpumend {

// Reads the keys of the `fabric` section that say how to survey. Any other key must be among `common_keys`.
[[nodiscard]] Surveyor read_surveyor(const yaml::Value& fabric, std::initializer_list<std::string_view> common_keys,
                                     ConfigContext& context);

// Reads the entry of `actions` for an action on a port, except for its `timeout`.
[[nodiscard]] PortExecutor read_port_executor(Action action, const yaml::Value& value, const Surveyor& surveyor,
                                              ConfigContext& context);

}  // namespace gpumend
