#pragma once

#include "agent/checks/inspection.h"
#include "model/report.h"

namespace gpumend {

// Carries the repair out if the agent's configuration allows it, and says so first in the host's log. Under another
// root it runs only the programs that are there.
[[nodiscard]] LocalOutcome repair_node(const NodeView& node, const LocalRepair& repair,
                                       const std::filesystem::path& undo_file, const std::stop_token& stop);

// A reset notes in `undo_file` what it is about to stop. This starts it all again, for an agent that was killed
// meanwhile.
[[nodiscard]] Result<> restore_after_reset(const NodeView& node, const std::filesystem::path& undo_file);

}  // namespace gpumend
