#pragma once

#include "engine/fleet/fleet.h"
#include "engine/node/cordoning.h"
#include "engine/node/evidence_collector.h"
#include "engine/node/neighbours.h"
#include "engine/node/node_case.h"

namespace gpumend {

// Gets the jobs off a node whose repair has its authority: it tells their owners, waits, and then evicts what is left.
// Both steps run just after a read of the scheduler.
class NodeDrain : NodePart {
 public:
  NodeDrain(const NodePart& node, Node& whole, Pacing& pacing, NodeCase& incident, Cordoning& cordoning,
            Neighbours& neighbours, EvidenceCollector& evidence)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        next_eviction_(whole.live.next_eviction),
        pacing_(pacing),
        case_(incident),
        cordoning_(cordoning),
        neighbours_(neighbours),
        evidence_(evidence) {}

  // Returns whether the jobs have had their time.
  [[nodiscard]] bool wait_for_jobs();
  // Evicts the work that is left, and saves evidence. Returns whether the action can go out.
  [[nodiscard]] bool clear();

  // `blocked` says what forbade the eviction, if anything did.
  void take_answer_to_eviction(const std::string& blocked);
  void eviction_was_not_sent() { next_eviction_ = now_; }

 private:
  [[nodiscard]] bool must_stop_gpu_holders() const;
  void tell_owners();
  void tell_neighbours_owners(std::span<const Job> own, std::optional<Time> wait_ends);
  void evict();

  SchedulerExchange& scheduler_;
  Time& next_eviction_;
  Pacing& pacing_;
  NodeCase& case_;
  Cordoning& cordoning_;
  Neighbours& neighbours_;
  EvidenceCollector& evidence_;
};

}  // namespace gpumend
