#pragma once

#include "engine/link/link_faults.h"

namespace gpumend {

// Turns the troubles that surveys have seen into faults of switches, of links, and of nodes' own links. A switch's
// fault comes first, and explains those of its links.
class FaultFinder : FabricPart {
 public:
  FaultFinder(const FabricPart& base, LinkIncidents& incidents, std::map<std::string, std::string>& reported,
              LinkFaults& faults)
      : FabricPart(base), incidents_(incidents), reported_(reported), faults_(faults) {}

  void find_switch_faults();
  void find_link_faults();

 private:
  // Whether a second survey has confirmed it, and it is at least this old.
  [[nodiscard]] bool lasting(const Trouble& trouble, Duration least) const;
  void report_to_node(const Link& link, const Trouble& trouble);

  LinkIncidents& incidents_;
  std::map<std::string, std::string>& reported_;
  LinkFaults& faults_;
};

}  // namespace gpumend
