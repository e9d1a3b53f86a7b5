#pragma once

#include <string>
#include <vector>

#include "platform/clock.h"
#include "platform/process.h"

// Internal to process.cpp. A process that has been killed or frozen can stop no child, so a command that changes
// something runs under a supervisor: this same program, started again, which ends the command and all its descendants
// at the deadline, at SIGTERM, and when its parent has gone.
namespace gpumend::supervisor {

constexpr const char* program = "/proc/self/exe";
// A socket to the parent. It closes when the parent dies, and carries the report back.
constexpr int lifeline = 3;
// A process that is stuck in the kernel, or is another user's, cannot be killed.
constexpr Duration longest_killing = 1s;

// Is sent unless the supervisor had to end the command.
struct Report {
  int start_error = 0;  // an errno
  int status = 0;       // as waitpid gives it
};

// What to start `program` with. `deadline` is on the steady clock, which all processes share.
[[nodiscard]] std::vector<std::string> arguments_for(const Invocation& command, Instant deadline);

}  // namespace gpumend::supervisor
