#pragma once

#include "drivers/config_context.h"
#include "drivers/webhook/webhook.h"

namespace gpumend {

// Reads one entry of `notify`, except for a tracker's `token`, with which the tracker calls the controller.
[[nodiscard]] Target read_target(const yaml::Value& value, ConfigContext& context);

}  // namespace gpumend
