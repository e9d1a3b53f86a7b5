#pragma once

#include "engine/fleet/strictest.h"
#include "engine/node/node_step.h"
#include "engine/node/node_links.h"
#include "engine/writes.h"

// Internal to the engine.
namespace gpumend {

// The fabric's part in one step, as NodeStep is a node's. Call one handler, then `finish`. Whatever touches a port is
// decided as a survey arrives, and so on a fresh one. Each group of members has a source file of its own.
class FabricCare {
 public:
  FabricCare(Fleet& fleet, Outputs& out) : fleet_(fleet), fabric_(fleet.fabric), out_(out), step_(out.records()), now_(out.now()) {}

  // ---- care.cpp
  void start();
  void reconfigure();
  void finish();

  // ---- surveys.cpp
  void surveyed(const event::Surveyed& event);

  // ---- faults.cpp
  void port_changed(const event::PortChanged& event);

  // ---- commands.cpp
  // Null unless the repair or the ticket is of an open fault.
  [[nodiscard]] FabricFault* with_repair(std::uint64_t id);
  [[nodiscard]] FabricFault* with_ticket(std::uint64_t id);
  Reply approve(FabricFault& fault, const event::Approve& event);
  Reply reject(FabricFault& fault, const event::Actor& by);
  Reply finish_ticket(FabricFault& fault, const event::Actor& by);
  Reply dismiss(const event::DismissFabricFault& event);
  Reply test(const event::TestFabric& event);
  void job_unexplained(const event::JobUnexplained& event);

  // ---- repairs.cpp
  [[nodiscard]] std::optional<Objection> objection_to(const effect::ChangePort& change) const;

  // ---- tests.cpp
  [[nodiscard]] std::optional<Objection> objection_to(const effect::StartSweep& sweep) const;
  void idle_found(const event::IdleFound& event);
  void swept(const event::Swept& event);

 private:
  using Jobs = std::optional<Result<std::vector<PlacedJob>>>;

  // ---- care.cpp
  [[nodiscard]] const FabricSettings& settings() const { return fleet_.settings.fabric; }
  [[nodiscard]] const Policy& policy() const { return fleet_.settings.policy; }
  void log(HistoryKind kind, std::string text, std::string_view actor = self);
  void log(const FabricFault& fault, HistoryKind kind, std::string text, std::string_view actor = self);
  void page_daily(const std::string& key, std::string text);
  void tell_node(const NodeName& name, const std::function<void(NodeStep&)>& handler);
  [[nodiscard]] const Suspension* order_on(const std::string& scope) const;

  // ---- surveys.cpp
  void tend_surveys();
  void take_topology(const Survey& survey);
  void set_links(Links links);
  [[nodiscard]] bool lasting(const Trouble& trouble, Duration least) const;
  [[nodiscard]] bool dark(const std::string& name) const;
  [[nodiscard]] std::vector<Graph::Index> troubled_at(const std::string& name, bool only_unclaimed) const;
  [[nodiscard]] bool is_burst(const std::string& name, std::size_t troubled) const;
  void find_switch_faults();
  void find_link_faults();
  void report_to_node(const Link& link, const Trouble& trouble);

  // ---- faults.cpp
  [[nodiscard]] const FabricFault* closed_lately(const FabricFault& fault) const;
  [[nodiscard]] bool was_dismissed(const FabricFault& fault) const;
  void open(FabricFault fault);
  void enter(FabricFault& fault, FabricFaultState state);
  void close(FabricFault& fault, std::string outcome, std::string_view actor = self);
  void advance(FabricFault& fault, const Jobs& jobs);
  // Why the last survey shows it still there; empty if it shows it gone, and none if it shows neither.
  [[nodiscard]] std::optional<std::string> symptom(const FabricFault& fault) const;
  [[nodiscard]] bool sound_for_the_soak(FabricFault& fault);
  void watch_ticket(FabricFault& fault);
  void remind(FabricFault& fault);
  void validate(FabricFault& fault);
  [[nodiscard]] bool crossed_since(const FabricFault& fault, Time time) const;
  void validation_failed(FabricFault& fault, const std::string& why);

  // ---- repairs.cpp
  [[nodiscard]] std::vector<NodeName> nodes_behind(const FabricFault& fault) const;
  [[nodiscard]] std::vector<PolicyInForce> policies_for(const FabricFault& fault) const;
  [[nodiscard]] std::optional<std::string> observed_part(const FabricFault& fault) const;
  [[nodiscard]] std::optional<std::string> blocker(const FabricFault& fault, bool to_acting) const;
  [[nodiscard]] std::optional<std::string> blocker_to_enabling(const FabricFault& fault) const;
  [[nodiscard]] std::string why_left_up(const FabricFault& fault, Action action) const;
  [[nodiscard]] Action rung(FabricFault& fault);
  void plan(FabricFault& fault, const Jobs& jobs);
  [[nodiscard]] Ruling rule(const FabricFault& fault, Action action, const Result<std::vector<PlacedJob>>& jobs) const;
  [[nodiscard]] bool authorized(FabricFault& fault, const Ruling& ruling);
  void issue(FabricFault& fault);
  void watch_action(FabricFault& fault);
  void enable(const FabricFault& fault);
  void end_repair(FabricFault& fault, RepairState state, std::string outcome, std::string_view actor = self);

  // ---- tickets.cpp
  void open_ticket(FabricFault& fault);
  void end_ticket(FabricFault& fault, TicketState state);

  // ---- tests.cpp
  void tend_tests();
  [[nodiscard]] bool may_sweep(const IdleNode& idle) const;
  [[nodiscard]] std::map<NodeName, std::string> due(const std::vector<IdleNode>& idle);
  void begin_test(const std::vector<IdleNode>& idle);
  void next_round(RunningTest& running, const std::vector<IdleNode>& idle);
  void launch(RunningTest& running);
  void end_test(FabricTest test, FabricTestState state, const std::string& outcome);

  // ---- leftovers.cpp
  void page_for_ports_disabled_meanwhile(const Links& fresh);
  void find_unknown_reservations(const std::vector<IdleNode>& idle);
  void take_back_reservation(const NodeName& name);

  // ---- conclusions.cpp
  void conclude(RunningTest& running);
  void take_coverage(const RunningTest& running);
  void take_finding(const FabricTest& test, const Finding& finding);

  Fleet& fleet_;
  Fabric& fabric_;
  Outputs& out_;
  Step& step_;
  Time now_;
  std::set<std::uint64_t> changed_;  // faults
};


}  // namespace gpumend
