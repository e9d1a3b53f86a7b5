#pragma once

#include "platform/file.h"

namespace gpumend {

// Turns SIGINT, SIGTERM and SIGHUP into records on a descriptor, and ignores SIGPIPE. Call it before
// starting any thread.
[[nodiscard]] Result<Descriptor> catch_signals();

// Waits for the next of those signals.
[[nodiscard]] int next_signal(const Descriptor& signals);

}  // namespace gpumend
