#pragma once

#include "engine/node/node_part.h"

namespace gpumend {

// The requests that outside detectors have made for this node. An accepted request keeps its signal among the node's
// until a repair has served it.
class RequestList : NodePart {
 public:
  RequestList(const NodePart& node, std::vector<RepairRequest>& requests, SignalSet& signals)
      : NodePart(node), requests_(requests), signals_(signals) {}

  [[nodiscard]] DetectorTrust trust_in(std::string_view detector) const;
  // Whether its signal is meant to be among the node's.
  [[nodiscard]] bool counts(const RepairRequest& request) const;
  // Null if there is none like it.
  [[nodiscard]] const RepairRequest* find(const RepairRequest& like) const;
  // Returns false if the list is full of requests that are still open.
  [[nodiscard]] bool add(const RepairRequest& request);
  void remove(const RepairRequest& like);

  // Puts back the signals of the requests that no repair has served.
  void raise();
  // An action serves the requests that it was `chosen` for. A restart also serves all that ask for no more than it.
  void serve(Action action, bool chosen);
  // The action that served them did not run.
  void unserve_all();
  // The first whose detector has not withdrawn it, or null.
  [[nodiscard]] const RepairRequest* first_standing() const;
  // Their detectors still ask, although the repair is over.
  void unserve_standing();
  void end_all(RequestState state, const std::string& outcome);

  // Why the incident's repair needs a person, if it rests only on detectors that are not fully trusted.
  [[nodiscard]] std::string doubt() const;

 private:
  std::vector<RepairRequest>& requests_;
  SignalSet& signals_;
};

}  // namespace gpumend
