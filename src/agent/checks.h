#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "model/report.h"
#include "model/text.h"
#include "platform/process.h"

namespace gpumend {

// A site's own test of a node. The controller can ask for these to be run, and for nothing else.
struct Check {
  std::string name;
  Invocation invocation;
};

// The agent's configuration. Commands run in `folder`.
[[nodiscard]] Result<std::vector<Check>> parse_checks(const TextFile& file, const std::filesystem::path& folder);

// Exit 0 passes, and 1 or 2 fails, as Nagios plugins have it. Anything else says nothing about the node.
[[nodiscard]] CheckResult run_check(const Check& check, const std::stop_token& stop);

}  // namespace gpumend
