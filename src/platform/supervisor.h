#pragma once

#include <array>
#include <string>
#include <vector>

#include "platform/clock.h"
#include "platform/process.h"

// Internal to process.cpp. A process that has been killed or frozen can stop no child, so a command that changes
// something runs under a supervisor: this same program, started again, which ends the command and all its descendants
// at the deadline, at SIGTERM, and when its parent has gone.
namespace gpumend::supervisor {

constexpr const char* program = "/proc/self/exe";
// It does not name gpumend, so that whoever kills gpumend by name leaves the supervisor to clear up.
constexpr const char* own_name = "command-supervisor";
// A supervisor recognises itself by this argument, since an emulator may replace its name.
constexpr const char* option = "--as-supervisor";
// A socket to the parent. It brings the order, closes when the parent dies, and carries the report back.
constexpr int lifeline = 3;
// The reading ends of the command's output and errors. A command that holds them too is not killed by SIGPIPE if it
// prints after the parent has died.
constexpr std::array reading_ends{4, 5};
// A process that is stuck in the kernel, or is another user's, cannot be killed.
constexpr Duration longest_killing = 1s;

// One is sent when the command has started. Another follows, unless the supervisor had to end the command.
struct Report {
  int command = 0;      // its process id, in the first
  int start_error = 0;  // an errno
  int status = 0;       // as waitpid gives it
};

// What to send over the lifeline. Until it comes, the supervisor waits. `environment` is the command's whole one, and
// `deadline` is on the steady clock, which all processes share.
[[nodiscard]] std::string order_for(const Invocation& command, const std::vector<std::string>& environment,
                                    Instant deadline);

}  // namespace gpumend::supervisor
