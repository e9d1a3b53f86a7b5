#pragma once

#include "engine/fleet/fleet.h"
#include "model/views.h"

// The fabric as operators read it.
namespace gpumend {

[[nodiscard]] FabricSummary summarize_fabric(const Fleet& fleet, Time now);
[[nodiscard]] std::vector<LinkSummary> list_links(const Fleet& fleet, const LinkQuery& query);
[[nodiscard]] std::vector<Coverage> list_coverage(const Fleet& fleet, const std::string& after, std::size_t limit);
[[nodiscard]] Explanation explain_fault(const Fleet& fleet, const LinkIncident& fault);
// None if the fabric has no such switch.
[[nodiscard]] std::optional<Explanation> explain_switch(const Fleet& fleet, const NodeName& name);

}  // namespace gpumend
