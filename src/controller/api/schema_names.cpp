#include "controller/api/schema_names.h"

#include <typeindex>

#include "codec/fabric_fields.h"
#include "codec/view_fields.h"
#include "controller/api/body.h"
#include "controller/api/listed_token.h"
#include "policy/lemons.h"

namespace gpumend {

std::optional<std::string_view> published_name(const std::type_info& type) {
  // Clients that are generated from the document use these names, so they stay when a C++ type is renamed.
  static const std::map<std::type_index, std::string_view> names{
      {typeid(Action), "Action"},
      {typeid(AgentSummary), "Agent"},
      {typeid(Breaker), "Breaker"},
      {typeid(BurnInSummary), "BurnIn"},
      {typeid(CheckResult), "CheckResult"},
      {typeid(Component), "Component"},
      {typeid(Coverage), "Coverage"},
      {typeid(Delivery), "Delivery"},
      {typeid(SavedEvidence), "Exhibit"},
      {typeid(Explanation), "Explanation"},
      {typeid(FabricFault), "FabricFault"},
      {typeid(FabricSummary), "FabricSummary"},
      {typeid(FabricTest), "FabricTest"},
      {typeid(Finding), "Finding"},
      {typeid(Gate), "Gate"},
      {typeid(HealthRecord), "Health"},
      {typeid(HistoryEntry), "HistoryEntry"},
      {typeid(KnownPart), "KnownPart"},
      {typeid(Lemon), "Lemon"},
      {typeid(Link), "Link"},
      {typeid(LinkSummary), "LinkSummary"},
      {typeid(LogMark), "LogMark"},
      {typeid(Mute), "Mute"},
      {typeid(NodeSummary), "Node"},
      {typeid(AgentOrders), "Orders"},
      {typeid(Part), "Part"},
      {typeid(Payload), "Payload"},
      {typeid(Placement), "Placement"},
      {typeid(Port), "Port"},
      {typeid(Rail), "Rail"},
      {typeid(Repair), "Repair"},
      {typeid(AgentReport), "Report"},
      {typeid(RepairRequest), "Request"},
      {typeid(Signal), "Signal"},
      {typeid(CommandBody), "Signed"},
      {typeid(Stamp), "Stamp"},
      {typeid(Suspension), "Suspension"},
      {typeid(SweepRecord), "Sweep"},
      {typeid(SweepResult), "SweepResult"},
      {typeid(TestRun), "TestRun"},
      {typeid(Ticket), "Ticket"},
      {typeid(ListedToken), "Token"},
      {typeid(Trust), "Trust"},
  };
  const auto found = names.find(type);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gpumend
