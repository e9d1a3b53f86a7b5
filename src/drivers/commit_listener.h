#pragma once

#include <functional>

#include "model/inventory.h"
#include "model/request.h"

namespace gpumend {

// Is told what the leading controller has committed, so that it can show that in an outside system. The calls come on
// the controller's thread, and must not block. The listener is destroyed when the configuration changes or the
// controller stops leading.
class CommitListener {
 public:
  virtual ~CommitListener() = default;

  virtual void node_changed(const NodeNotice& notice) = 0;
  virtual void history_added(const HistoryEntry& entry) = 0;
};

// What a listener starts from, and how it reports what it reads in the outside system.
struct ListenerContext {
  bool observe_mode = false;
  // Gives every node's state. It may be called only during Driver::start_listener.
  std::function<std::vector<NodeNotice>()> all_nodes;

  // The listener may keep these two, and call them from any thread.
  std::function<void(Inventory)> report_places;
  // Takes all the requests that a node now carries. Any earlier one that is missing is withdrawn.
  std::function<void(const NodeName&, std::vector<RepairRequest>)> report_requests;
};

}  // namespace gpumend
