#pragma once

#include <span>

#include "drivers/driver.h"

namespace gpumend {

struct RegisteredDriver {
  std::string_view name;  // in `scheduler.kind`, in an action's `via`, and of its own section
  std::unique_ptr<Driver> (*make)();
};

[[nodiscard]] std::span<const RegisteredDriver> registered_drivers();

}  // namespace gpumend
