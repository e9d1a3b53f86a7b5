#pragma once

#include "engine/node/node_case.h"
#include "engine/node/parts.h"

namespace gpumend {

// The tickets that a node has left behind with a host: after a migration, or when a virtual machine is retired. Such a
// host is out of use until its ticket is done.
class Quarantines : NodePart {
 public:
  Quarantines(const NodePart& node, Node& whole, NodeCase& incident, const PartList& parts)
      : NodePart(node),
        quarantines_(whole.record.quarantines),
        host_(whole.record.host),
        case_(incident),
        parts_(parts) {}

  // Quarantines the host that the node has left. If the node never arrived, it quarantines the spare instead, since
  // nobody knows what state that is in. Does nothing unless the action under way is a migration.
  void end_migration(bool moved);
  // A virtual machine is being retired, and its host still has the broken part and other nodes.
  void leave_ticket_with_host();
  // The use of a host has changed, so a ticket's notice may have to.
  void review();

  [[nodiscard]] bool has(std::uint64_t ticket) const {
    return std::ranges::count(quarantines_, ticket, &Ticket::id) > 0;
  }
  [[nodiscard]] Reply finish(const event::FinishTicket& event);

 private:
  void add(Ticket ticket);

  std::vector<Ticket>& quarantines_;
  std::optional<NodeName>& host_;
  NodeCase& case_;
  const PartList& parts_;
};

}  // namespace gpumend
