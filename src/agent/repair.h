#pragma once

#include "agent/checks/inspection.h"
#include "model/report.h"

namespace gpumend {

// Carries out the repair if the agent's configuration allows it, and first notes it in the host's log. With another
// root than "/", it runs only the programs under that root.
[[nodiscard]] LocalOutcome repair_node(const NodeView& node, const LocalRepair& repair,
                                       const std::filesystem::path& undo_file, const std::stop_token& stop);

// A reset writes the services that it will stop into `undo_file`. This starts them again, in case the agent was killed
// during the reset.
[[nodiscard]] Result<> restore_after_reset(const NodeView& node, const std::filesystem::path& undo_file);

}  // namespace gpumend
