#include "engine/dispatcher.h"

#include "base/overloaded.h"
#include "engine/fleet/clock_steps.h"
#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/hosts.h"
#include "engine/fleet/orders.h"
#include "engine/follow_ups.h"
#include "engine/link/fabric_step.h"
#include "engine/membership.h"
#include "engine/node/absence.h"
#include "engine/node/visit.h"
#include "engine/node/waiting.h"
#include "engine/reports.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

// Routes one event to the nodes or the links that it concerns.
class Dispatcher {
 public:
  Dispatcher(Fleet& fleet, Outputs& outputs) : fleet_(fleet), out_(outputs), now_(outputs.now()) {}

  Reply operator()(const event::Start&) {
    fleet_.started = now_;
    // Answers to the calls of an earlier run must match none of this one's.
    fleet_.calls = static_cast<std::uint64_t>(now_.time_since_epoch().count()) << 20U;
    for (auto& [name, node] : fleet_.nodes) visit(node, [](NodeStep& each) { each.start(); });
    if (fleet_.record.restored) {
      fleet_.record.ever_restored = true;
      out_.records().fleet.emplace();
      page_for_lost_migrations(fleet_, out_);
    }
    fleet_.breakers_wake = now_;
    request_expected_nodes(fleet_, out_);
    in_fabric([](FabricStep& each) { each.start(); });
    fleet_.record.restored = false;
    return {};
  }

  Reply operator()(const event::Configure& event) {
    fleet_.configure(*event.settings);
    out_.log(HistoryKind::configuration, event.by.reason, event.by.actor);
    for (auto& [name, node] : fleet_.nodes) visit(node, [](NodeStep& each) { each.reconfigure(); });
    request_expected_nodes(fleet_, out_);
    return in_fabric([](FabricStep& each) { each.reconfigure(); });
  }

  Reply operator()(const event::Tick&) {
    if (fleet_.breakers_wake && *fleet_.breakers_wake <= now_) BreakerCare(fleet_, out_).tend();
    if (fleet_.expected_nodes.wake && *fleet_.expected_nodes.wake <= now_) request_expected_nodes(fleet_, out_);
    if (fleet_.fabric.wake() <= now_) in_fabric([](FabricStep&) {});
    std::vector<NodeName> due;
    for (auto at = fleet_.wakes().begin(); at != fleet_.wakes().end() && at->first <= now_; ++at)
      due.push_back(at->second);
    for (const NodeName& name : due) touch(name);
    return {};
  }

  Reply operator()(const event::ClockStepped& event) {
    follow_clock(fleet_, out_.records(), event, now_);
    out_.records().fleet.emplace();
    return {};
  }

  Reply operator()(const event::Enrol& event) {
    return take_enrolment(fleet_, out_, event).map([&] { follow_faulty_machine(fleet_, out_, event); });
  }
  Reply operator()(const event::EnrolmentRefused& event) {
    take_refused_enrolment(fleet_, out_, event);
    return {};
  }
  Reply operator()(const event::Report& event) { return take_report(fleet_, out_, event); }

  // The result of an effect on a node.
  template <class Answer>
    requires requires(NodeStep& node, const Answer& answer) { node.take(answer); }
  Reply operator()(const Answer& event) {
    return visit(event.node, [&](NodeStep& each) { each.take(event); });
  }

  Reply operator()(const event::Requested& event) {
    return visit(event.node, [&](NodeStep& each) { each.detector_requests().take(event.request); });
  }
  Reply operator()(const event::RequestWithdrawn& event) {
    return visit(event.node, [&](NodeStep& each) { each.detector_requests().withdraw(event.request); });
  }
  Reply operator()(const event::RequestsSeen& event) {
    return visit(event.node, [&](NodeStep& each) { each.detector_requests().take_all(event.requests); });
  }
  Reply operator()(const event::Placed& event) {
    check_nodes_that_came_or_went(fleet_, out_, event.places);
    fleet_.labelled = event.places;
    fleet_.place_all();
    fleet_.follow_ups.room_appeared = true;
    return {};
  }

  Reply operator()(const event::Surveyed& event) {
    return in_fabric([&](FabricStep& each) { each.surveys().take(event); });
  }
  Reply operator()(const event::IdleFound& event) {
    return in_fabric([&](FabricStep& each) { each.tests().take(event); });
  }
  Reply operator()(const event::Swept& event) {
    return in_fabric([&](FabricStep& each) { each.tests().take(event); });
  }
  Reply operator()(const event::PortChanged& event) {
    return in_fabric([&](FabricStep& each) { each.faults().take_answer(event); });
  }
  Reply operator()(const event::TestFabric& event) {
    return in_fabric([&](FabricStep& each) { return each.tests().ask_for(event); });
  }
  Reply operator()(const event::JobUnexplained& event) {
    return in_fabric([&](FabricStep& each) { each.tests().take(event); });
  }
  Reply operator()(const event::DismissFabricFault& event) {
    return in_fabric([&](FabricStep& each) { return each.faults().dismiss(event); });
  }

  Reply operator()(const event::Approve& event) { return answer_repair(event); }
  Reply operator()(const event::Reject& event) { return answer_repair(event); }
  // Even in the mode observe, work that was asked for earlier can be reported done.
  Reply operator()(const event::FinishTicket& event) {
    return target_of(fleet_.index().open_tickets(), event.ticket, fleet_.record.tickets, "ticket")
        .and_then([&](const TargetId& target) { return give_to(target, event); });
  }
  Reply operator()(const event::ChooseRepair& event) {
    if (Reply same = check_revision(event.node, event.revision); !same) return same;
    return command(event.node, [&](NodeStep& each) { return each.commands().choose(event); });
  }
  Reply operator()(const event::Release& event) {
    if (Reply same = check_revision(event.node, event.revision); !same) return same;
    if (Reply there = require_in_fleet(event.node); !there) return there;
    // Even in the mode observe, a person can have gpumend undo what it did before.
    return visit(event.node, [&](NodeStep& each) { return each.commands().release(event.force, event.by); });
  }
  Reply operator()(const event::Retire& event) {
    return command(event.node, [&](NodeStep& each) { return each.service_life().retire(event.by); });
  }

  // These two touch only gpumend's own records, so they work in the mode observe too.
  Reply operator()(const event::Remove& event) {
    return visit(event.node, [&](NodeStep& each) { return each.membership().remove(event.by); });
  }
  Reply operator()(const event::Rename& event) { return rename_node(fleet_, out_, event); }

  // The command is refused for all its nodes if it is refused for one.
  Reply operator()(const event::BurnIn& event) {
    for (const NodeName& name : event.nodes) {
      if (!fleet_.knows(name))
        return refuse(Kind::not_found, "{} has not enrolled, and neither the inventory nor the scheduler has it",
                      name.str());
      if (!require_write_access(*fleet_.policy_of(name).policy))
        return refuse(Kind::conflict, "the mode of {} is observe, in which gpumend touches nothing", name.str());
      if (Reply there = require_in_fleet(name); !there) return there;
    }
    for (const NodeName& name : event.nodes) {
      if (!fleet_.nodes.contains(name)) add_node(fleet_, name, now_);
      visit(name, [&](NodeStep& each) { each.service_life().burn_in(event.by); });
    }
    return {};
  }

  Reply operator()(const event::Listed& event) {
    const std::size_t before = fleet_.expected_nodes.absent.size();
    take_expected_nodes(fleet_, out_, event.nodes);
    if (event.nodes) take_node_list(fleet_, out_, *event.nodes);
    // A survey matches the ends of cables to these names, so new names call for a new survey.
    if (fleet_.settings.fabric.enabled && fleet_.expected_nodes.absent.size() > before) fleet_.fabric.surveys.hurry();
    return {};
  }

  Reply operator()(const event::AllowEnrolment& event) {
    return visit(event.node, [&](NodeStep& each) { each.enrolment().allow_once_more(event.by); });
  }

  Reply operator()(const event::MuteSignature& event) {
    if (Reply done = mute(fleet_, out_, event); !done || event.length == Duration{}) return done;
    std::vector<std::string> dismissed;
    for (const auto& [id, name] : std::map(fleet_.index().queued())) {
      const auto& incident = fleet_.nodes.at(name).record.incident;
      if (incident && !incident->burn_in && incident->fault.signature == event.signature) {
        visit(name, [&](NodeStep& each) { each.commands().dismiss_muted(event.by); });
        dismissed.push_back(name.str());
      }
    }
    if (dismissed.empty()) return {};
    constexpr std::size_t dismissed_nodes_named = 50;
    out_.page(fmt::format(
        "{}'s mute of {} also dismissed that fault on {} still in service: {}. If it is real on "
        "one of them, order its repair with 'gpumend repair'",
        event.by.actor, event.signature, counted(dismissed.size(), "node"), some_of(dismissed, dismissed_nodes_named)));
    return {};
  }
  Reply operator()(const event::Suspend& event) { return suspend(fleet_, out_, event); }
  Reply operator()(const event::Resume& event) { return resume(fleet_, out_, event); }
  Reply operator()(const event::CloseBreaker& event) { return BreakerCare(fleet_, out_).close_by_hand(event); }

  Reply operator()(const event::JobCheckpointed& event) {
    auto checkpoint = fleet_.checkpoints.report(event.owner, event.job, event.local, now_);
    if (!checkpoint) return refuse(Kind::conflict, "{} has reported on too many jobs within a week", event.owner);
    out_.records().checkpoints.push_back(std::move(*checkpoint));
    return {};
  }

  Reply operator()(const event::Submitted& event) { return take_submission(fleet_, out_, event); }

 private:
  template <class Handler>
  Reply in_fabric(const Handler& handler) {
    FabricStep step(fleet_, out_);
    return run_step(step, handler);
  }

  template <class Which, class Handler>
  Reply visit(Which& node, const Handler& handler) {
    return gpumend::visit(fleet_, node, out_, handler);
  }

  [[nodiscard]] Reply check_revision(const NodeName& name, const std::optional<std::string>& seen) const {
    const auto node = fleet_.nodes.find(name);
    if (!seen || node == fleet_.nodes.end() || *seen == revision_of(node->second.record)) return {};
    const std::string wait = waiting_for(fleet_, node->second, now_).what;
    return refuse(Kind::conflict, "{} has changed since you looked, and now {}. Look at it again", name.str(),
                  wait.empty() ? "waits for nothing" : "waits for " + wait);
  }

  void touch(const NodeName& name) {
    visit(name, [](NodeStep&) {});
  }

  template <class Handler>
  Reply command(const NodeName& name, const Handler& handler) {
    if (!fleet_.nodes.contains(name)) return refuse_unknown(name);
    return require_write_access(*fleet_.policy_of(name).policy)
        .and_then([&] { return require_in_fleet(name); })
        .and_then([&] { return visit(name, handler); });
  }

  [[nodiscard]] Reply require_in_fleet(const NodeName& name) const {
    const auto node = fleet_.nodes.find(name);
    return node == fleet_.nodes.end() ? Reply() : require_not_gone(node->second.record);
  }

  template <class Answer>
  Reply answer_repair(const Answer& event) {
    return target_of(fleet_.index().open_repairs(), event.repair, fleet_.record.repairs, "repair")
        .and_then([&](const TargetId& target) {
          const NodeName* node = std::get_if<NodeName>(&target);
          return require_write_access(policy_of(target))
              .and_then([&] { return node == nullptr ? Reply() : require_in_fleet(*node); })
              .and_then([&] { return give_to(target, event); });
        });
  }

  [[nodiscard]] const Policy& policy_of(const TargetId& target) const {
    return *std::visit(Overloaded{[&](const NodeName& node) { return fleet_.policy_of(node).policy; },
                                  [&](FabricFaultId) -> const Policy* { return &fleet_.settings.policy; }},
                       target);
  }

  template <class Command>
  Reply give_to(const TargetId& target, const Command& event) {
    const auto to_node = [&](const NodeName& node) {
      return visit(node, [&](NodeStep& each) { return each.commands().take(event); });
    };
    const auto to_link = [&](FabricFaultId fault) {
      return in_fabric([&](FabricStep& each) { return each.faults().take(fault, event); });
    };
    return std::visit(Overloaded{to_node, to_link}, target);
  }

  [[nodiscard]] tl::expected<TargetId, Refusal> target_of(const std::map<std::uint64_t, TargetId>& open,
                                                          std::uint64_t id, std::uint64_t last_id,
                                                          std::string_view noun) const {
    if (const auto found = open.find(id); found != open.end()) return found->second;
    if (id == 0 || id > last_id) return refuse(Kind::not_found, "there is no {} {}", noun, id);
    return refuse(Kind::conflict, "{} {} has already ended{}", noun, id,
                  fleet_.record.ever_restored ? ", or was lost when the store was restored" : "");
  }

  Fleet& fleet_;
  Outputs& out_;
  Time now_;
};

}  // namespace

Reply dispatch(const Event& event, Fleet& fleet, Outputs& outputs) {
  return std::visit(Dispatcher(fleet, outputs), event).map([&] {
    BreakerCare(fleet, outputs).save_changes();
    // A step of the clock may come before Start, so it starts nothing.
    if (!std::holds_alternative<event::ClockStepped>(event)) do_follow_ups(fleet, outputs);
  });
}

}  // namespace gpumend
