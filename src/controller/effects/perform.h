#pragma once

#include "controller/effects/write_check.h"
#include "drivers/drivers.h"

namespace gpumend {

// Calls the driver that carries out an effect, and returns the event that answers it, if it has one. It blocks until
// the driver has finished. Only an Act is put to `check` here; the caller has already checked any other write.
[[nodiscard]] std::optional<Event> perform_effect(const Effect& effect, const Drivers& drivers, const WriteCheck& check,
                                                  const std::stop_token& stop);

}  // namespace gpumend
