#pragma once

#include "engine/node/node_case.h"

namespace gpumend {

// Makes the node's calls to the scheduler: reads, the cordon, its lifting, and the reservation for sweeps. Every write
// follows a read that succeeded. SchedulerAnswers takes the answers.
class Cordoning : NodePart {
 public:
  Cordoning(const NodePart& node, Node& whole, NodeCase& incident)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        releases_in_doubt_(whole.record.releases_in_doubt),
        reserved_(whole.record.reserved),
        next_unreserve_(whole.live.next_unreserve),
        case_(incident) {}

  // Returns the call's id. A node has one call under way at most.
  [[nodiscard]] std::uint64_t begin_call(Call::Kind kind);
  void wake_when_call_expires();

  // ---- Reads of a node that is out of service
  // Reads if it is time to, and asks to be woken for the next.
  void poll();
  void read();
  // A node is read often just after its phase has changed, and rarely once it has waited long.
  void read_again_later();
  void take_status(const NodeStatus& status);
  void failed(const std::string& error);

  // ---- The cordon
  // Whether a hold forbids writing it. If so, the node is read again later.
  [[nodiscard]] bool is_held();
  void write();
  // Writes a cordon with the reason of the person's one that is there, so that theirs outlasts a restart.
  void secure_foreign();
  // The scheduler shows a cordon, or there is no scheduler.
  void see_cordon();
  // Writes the reason anew if it is no longer true, or if the scheduler has changed it.
  void keep_reason_true();
  void lift(Call::Kind kind);
  // A request to lift it is in doubt until it is answered, since it may arrive at any time.
  void take_answer_to_lifting(const event::Written& answer);
  void doubt_a_release() { releases_in_doubt_.push_back(now_); }
  // The cordon is gone. Puts that down to gpumend's own doing where it can be, so that it is not taken for an override.
  void explain_missing_cordon();

  // ---- The reservation
  void reserve();
  // The node has a reservation of gpumend's that was not on record.
  void take_back_reservation() { reserved_ = true; }
  // Ends the reservation once the node is back in service, or under a cordon again.
  void tend_reservation();
  void take_answer_to_unreserving(const event::Written& answer, bool was_sent);

 private:
  [[nodiscard]] Time next_poll() const;
  [[nodiscard]] bool must_keep_reason_true() const;
  void forget_old_releases();

  SchedulerExchange& scheduler_;
  std::vector<Time>& releases_in_doubt_;
  bool& reserved_;
  Time& next_unreserve_;
  NodeCase& case_;
};

}  // namespace gpumend
