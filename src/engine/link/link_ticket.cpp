#include "engine/link/link_ticket.h"

#include "engine/link/symptoms.h"
#include "engine/node/node_links.h"

namespace gpumend {
namespace {

constexpr std::size_t cables_listed = 32;

}  // namespace

void describe_incident(Ticket& ticket, const Fleet& fleet, const LinkIncident& fault) {
  ticket.location = fleet.placement_of(fault.device).location;
  ticket.signature = fault.signature;
  ticket.component = {.kind = ComponentKind::network, .name = subject_of(fault)};
  ticket.summary = fault.summary;
  ticket.tried = fault.tried;
  ticket.runbook = fleet.runbook_for(fault.signature);
  ticket.evidence = fault.evidence;

  std::string where;
  std::string warning;
  if (fault.link) {
    where = "the cable " + cable_between(fleet, *fault.link);
    std::ranges::copy(optics_of(fleet.fabric, *fault.link), std::back_inserter(ticket.evidence));
    if (fault.disabled) {
      warning =
          fmt::format(" gpumend has disabled {}, so it is dark, and enables it when you are done.", fault.port.str());
    } else if (is_disabled_by_others(fleet.fabric, fault)) {
      warning = " Its port is disabled, and gpumend has no record of doing that. Have it enabled when you are done.";
    } else if (const auto link = fleet.fabric.links().find(subject_of(fault));
               link != fleet.fabric.links().end() && link->second.state < LinkState::down) {
      warning = fmt::format(" It carries traffic{}, so agree on a time before you unplug it.",
                            fault.left_up.empty() ? "" : " (" + fault.left_up + ")");
    }
  } else {
    std::vector<std::string> places;
    for (const std::string& name : fault.switches.empty() ? std::vector{fault.device.str()} : fault.switches)
      places.push_back(located(fleet, name));
    where = (places.size() == 1 ? "the switch " : "the switches ") + some_of(places);
    std::vector<std::string> cables;
    for (const std::string& id : fault.swept ? std::span(fault.links) : std::span<const std::string>()) {
      if (const auto link = fleet.fabric.links().find(id); link != fleet.fabric.links().end())
        cables.push_back(link->second.str());
    }
    if (!cables.empty())
      ticket.evidence.push_back("Sweeps cannot tell these cables apart: " + some_of(cables, cables_listed));
  }
  ticket.instructions = fmt::format("Go to {}. {}{} Then run 'gpumend done {}'.", where,
                                    fleet.catalog->find(fault.signature)->on_site, warning, ticket.id);
}

}  // namespace gpumend
