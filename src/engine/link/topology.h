#pragma once

#include "engine/link/fabric_part.h"

namespace gpumend {

// Keeps the stored links, and the graph that is made of them, in step with the surveys.
class Topology : FabricPart {
 public:
  Topology(const FabricPart& base, FabricMap& map, LinkWatch& watch) : FabricPart(base), map_(map), watch_(watch) {}

  void take_survey(const Survey& survey);
  void set_links(Links links);

 private:
  // A switch does not say who disabled a port, so gpumend cannot take one for its own after a restore.
  void page_for_ports_disabled_meanwhile(const Links& fresh);

  FabricMap& map_;
  LinkWatch& watch_;
};

}  // namespace gpumend
