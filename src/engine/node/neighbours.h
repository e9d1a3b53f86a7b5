#pragma once

#include "engine/node/node_part.h"

namespace gpumend {

// A repair that restarts a host restarts every node on it, and so does a technician. This part has those other nodes
// cordoned first. Each is validated afterwards, in an incident of its own.
class Neighbours : NodePart {
 public:
  Neighbours(const NodePart& node, Node& whole) : NodePart(node), scheduler_(whole.live.scheduler) {}

  // Whether the last read of the scheduler showed just the neighbours that are now at stake. If not, it reads again.
  [[nodiscard]] bool confirm_read();
  // Each is asked for only once, so that a person who returns one to service is not overruled.
  void cordon();
  // A person has ordered it, so the next `cordon` asks for all of them again.
  void cordon_anew();
  // Cordons them, and returns whether all are out of service.
  [[nodiscard]] bool are_out();

 private:
  SchedulerExchange& scheduler_;
};

}  // namespace gpumend
