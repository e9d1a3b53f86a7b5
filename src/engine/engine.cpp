#include "engine/engine.h"

#include "engine/fleet/breaker_care.h"
#include "engine/fleet/clock_steps.h"
#include "engine/fleet/expected_nodes.h"
#include "engine/fleet/hosts.h"
#include "engine/fleet/orders.h"
#include "engine/link/care.h"
#include "engine/node/making_room.h"
#include "engine/node/waiting.h"
#include "engine/reports.h"
#include "engine/views/agent_orders.h"
#include "engine/views/fabric_views.h"
#include "engine/views/overview.h"
#include "engine/write_holds.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

// Routes one event to the nodes that it concerns.
class Dispatcher {
 public:
  Dispatcher(Fleet& fleet, Step& step, Time now) : fleet_(fleet), step_(step), now_(now) {}

  Reply operator()(const event::Start&) {
    fleet_.started = now_;
    // Answers to the calls of an earlier run must match none of this one's.
    fleet_.calls = static_cast<std::uint64_t>(now_.time_since_epoch().count()) << 20U;
    for (auto& [name, node] : fleet_.nodes) visit(node, [](Lifecycle& each) { each.start(); });
    if (std::exchange(fleet_.record.restored, false)) {
      fleet_.record.ever_restored = true;
      step_.fleet.emplace();
      page_for_lost_migrations(fleet_, step_, now_);
    }
    fleet_.breakers_wake = now_;
    request_expected_nodes(fleet_, step_, now_);
    return in_fabric([](FabricCare& each) { each.start(); });
  }

  Reply operator()(const event::Configure& event) {
    fleet_.configure(*event.settings);
    step_.history.push_back(
        {.time = now_, .kind = HistoryKind::configuration, .actor = event.by.actor, .text = event.by.reason});
    for (auto& [name, node] : fleet_.nodes) visit(node, [](Lifecycle& each) { each.reconfigure(); });
    request_expected_nodes(fleet_, step_, now_);
    return in_fabric([](FabricCare& each) { each.reconfigure(); });
  }

  Reply operator()(const event::Tick&) {
    if (fleet_.breakers_wake && *fleet_.breakers_wake <= now_) tend_breakers(fleet_, step_, now_);
    if (fleet_.expected_nodes.wake && *fleet_.expected_nodes.wake <= now_) request_expected_nodes(fleet_, step_, now_);
    if (fleet_.fabric.wake && *fleet_.fabric.wake <= now_) in_fabric([](FabricCare&) {});
    std::vector<NodeName> due;
    for (auto at = fleet_.wakes.begin(); at != fleet_.wakes.end() && at->first <= now_; ++at) due.push_back(at->second);
    for (const NodeName& name : due) touch(name);
    return {};
  }

  Reply operator()(const event::ClockStepped& event) {
    follow_clock(fleet_, step_, event, now_);
    return {};
  }

  Reply operator()(const event::Enrol& event) { return take_enrolment(fleet_, step_, event, now_); }
  Reply operator()(const event::EnrolmentRefused& event) {
    take_refused_enrolment(fleet_, step_, event, now_);
    return {};
  }
  Reply operator()(const event::Report& event) { return take_report(fleet_, step_, event, now_); }

  Reply operator()(const event::Status& event) {
    return visit(event.node, [&](Lifecycle& each) { each.status(event); });
  }
  Reply operator()(const event::Written& event) {
    return visit(event.node, [&](Lifecycle& each) { each.written(event); });
  }
  Reply operator()(const event::Acted& event) {
    return visit(event.node, [&](Lifecycle& each) { each.acted(event); });
  }

  Reply operator()(const event::PowerChecked& event) {
    return visit(event.node, [&](Lifecycle& each) { each.power_checked(event); });
  }
  Reply operator()(const event::Undone& event) {
    return visit(event.node, [&](Lifecycle& each) { each.undone(event); });
  }
  Reply operator()(const event::Collected& event) {
    return visit(event.node, [&](Lifecycle& each) { each.collected(event); });
  }
  Reply operator()(const event::Tested& event) {
    return visit(event.node, [&](Lifecycle& each) { each.tested(event); });
  }

  Reply operator()(const event::Requested& event) {
    return visit(event.node, [&](Lifecycle& each) { each.requested(event.request); });
  }
  Reply operator()(const event::RequestWithdrawn& event) {
    return visit(event.node, [&](Lifecycle& each) { each.withdraw(event.request); });
  }
  Reply operator()(const event::RequestsSeen& event) {
    return visit(event.node, [&](Lifecycle& each) { each.requests_seen(event.requests); });
  }
  Reply operator()(const event::Placed& event) {
    fleet_.labelled = event.places;
    fleet_.place_all();
    fleet_.room_appeared = true;
    return {};
  }

  Reply operator()(const event::Surveyed& event) {
    return in_fabric([&](FabricCare& each) { each.surveyed(event); });
  }
  Reply operator()(const event::IdleFound& event) {
    return in_fabric([&](FabricCare& each) { each.idle_found(event); });
  }
  Reply operator()(const event::Swept& event) {
    return in_fabric([&](FabricCare& each) { each.swept(event); });
  }
  Reply operator()(const event::PortChanged& event) {
    return in_fabric([&](FabricCare& each) { each.port_changed(event); });
  }
  Reply operator()(const event::TestFabric& event) {
    return in_fabric([&](FabricCare& each) { return each.test(event); });
  }
  Reply operator()(const event::JobUnexplained& event) {
    return in_fabric([&](FabricCare& each) { each.job_unexplained(event); });
  }
  Reply operator()(const event::DismissFabricFault& event) {
    return in_fabric([&](FabricCare& each) { return each.dismiss(event); });
  }

  Reply operator()(const event::Approve& event) {
    if (FabricFault* fault = FabricCare(fleet_, step_, now_).with_repair(event.repair))
      return in_fabric([&](FabricCare& each) { return each.approve(*fault, event); });
    return command_on_repair(event.repair, [&](Lifecycle& each) { return each.approve(event); });
  }
  Reply operator()(const event::Reject& event) {
    if (FabricFault* fault = FabricCare(fleet_, step_, now_).with_repair(event.repair)) {
      if (Reply same = fault->repair ? check_unanswered(*fault->repair, event.expected) : Reply(); !same) return same;
      return in_fabric([&](FabricCare& each) { return each.reject(*fault, event.by); });
    }
    return command_on_repair(event.repair, [&](Lifecycle& each) { return each.reject(event); });
  }
  Reply operator()(const event::FinishTicket& event) {
    if (FabricFault* fault = FabricCare(fleet_, step_, now_).with_ticket(event.ticket))
      return in_fabric([&](FabricCare& each) { return each.finish_ticket(*fault, event.by); });
    // Even in observe, work that was asked for earlier can be reported done.
    return node_of(fleet_.open_tickets, event.ticket, fleet_.record.tickets, "ticket")
        .and_then([&](const NodeName& node) {
          return visit(node, [&](Lifecycle& each) { return each.finish_ticket(event); });
        });
  }
  Reply operator()(const event::ChooseRepair& event) {
    if (Reply same = check_revision(event.node, event.revision); !same) return same;
    return command(event.node, [&](Lifecycle& each) { return each.choose(event); });
  }
  Reply operator()(const event::Release& event) {
    if (Reply same = check_revision(event.node, event.revision); !same) return same;
    // Even in observe, a person can have gpumend undo what it did before.
    return visit(event.node, [&](Lifecycle& each) { return each.release(event.force, event.by); });
  }
  Reply operator()(const event::Retire& event) {
    return command(event.node, [&](Lifecycle& each) { return each.retire(event.by); });
  }

  // All or none.
  Reply operator()(const event::BurnIn& event) {
    for (const NodeName& name : event.nodes) {
      if (!fleet_.knows(name))
        return refuse(Kind::not_found, "{} has not enrolled, and neither the inventory nor the scheduler has it",
                      name.str());
      const PolicyOverride* group = fleet_.group_of(fleet_.placement_of(name));
      if ((group != nullptr ? group->policy : fleet_.settings.policy).mode == Mode::observe)
        return refuse(Kind::conflict, "the mode of {} is observe, in which gpumend touches nothing", name.str());
    }
    for (const NodeName& name : event.nodes) {
      if (!fleet_.nodes.contains(name)) fleet_.add({.name = name}).live.listening_since = now_;
      visit(name, [&](Lifecycle& each) { each.burn_in(event.by); });
    }
    return {};
  }

  Reply operator()(const event::Listed& event) {
    const std::size_t before = fleet_.expected_nodes.absent.size();
    take_expected_nodes(fleet_, step_, event.nodes, now_);
    // The topology is joined to these.
    if (fleet_.settings.fabric.enabled && fleet_.expected_nodes.absent.size() > before) fleet_.fabric.hurry_survey();
    return {};
  }

  Reply operator()(const event::AllowEnrolment& event) {
    return visit(event.node, [&](Lifecycle& each) { each.allow_enrolment(event.by); });
  }

  Reply operator()(const event::MuteSignature& event) {
    if (Reply done = mute(fleet_, step_, event, now_); !done || event.length == Duration{}) return done;
    std::vector<std::string> dismissed;
    for (const auto& [id, name] : std::map(fleet_.queued)) {
      const auto& incident = fleet_.nodes.at(name).record.incident;
      if (incident && !incident->burn_in && incident->fault.signature == event.signature) {
        visit(name, [&](Lifecycle& each) { each.dismiss_muted(event.by); });
        dismissed.push_back(name.str());
      }
    }
    if (dismissed.empty()) return {};
    constexpr std::size_t nodes_named = 50;
    page_about_fleet(
        step_,
        fmt::format("{}'s mute of {} also dismissed that fault on {} still in service: {}. If it is real on "
                    "one of them, order its repair with 'gpumend repair'",
                    event.by.actor, event.signature, counted(dismissed.size(), "node"),
                    some_of(dismissed, nodes_named)),
        now_);
    return {};
  }
  Reply operator()(const event::Suspend& event) { return suspend(fleet_, step_, event, now_); }
  Reply operator()(const event::Resume& event) { return resume(fleet_, step_, event, now_); }
  Reply operator()(const event::CloseBreaker& event) {
    return close(fleet_, event, now_).map([&] { record_breakers(fleet_, step_, event.by.actor, now_); });
  }

  Reply operator()(const event::JobCheckpointed& event) {
    auto checkpoint = fleet_.checkpoints.report(event.owner, event.job, event.local, now_);
    if (!checkpoint) return refuse(Kind::conflict, "{} has reported on too many jobs within a week", event.owner);
    step_.checkpoints.push_back(std::move(*checkpoint));
    return {};
  }

  Reply operator()(const event::Submitted& event) { return take_submission(fleet_, step_, event, now_); }

  void cordon_neighbours() {
    for (const auto& wanted : std::exchange(fleet_.neighbours_to_cordon, {}))
      visit(wanted.first, [&](Lifecycle& each) { each.make_way_for(wanted.second); });
  }

  void review_quarantines() {
    for (const NodeName& name : std::exchange(fleet_.quarantines_to_review, {}))
      visit(name, [](Lifecycle& each) { each.review_quarantines(); });
  }

  // A machine's locator is lit while it has an open ticket.
  void light_locators() {
    for (const Ticket& ticket : step_.tickets) {
      if (!fleet_.nodes.contains(ticket.node) || ticket.remote) continue;
      const HostAccess host = access_to(fleet_, ticket.host.value_or(ticket.node));
      if (!host.bmc.empty()) step_.effects.emplace_back(effect::Locate{host, ticket.state == TicketState::open});
    }
  }

  // As room appears, faulty nodes leave service before degraded ones, and the oldest first.
  void admit_queued() {
    if (!std::exchange(fleet_.room_appeared, false)) return;
    std::vector<Node*> queue;
    queue.reserve(fleet_.queued.size());
    for (const auto& [id, name] : fleet_.queued) queue.push_back(&fleet_.nodes.at(name));
    std::ranges::stable_partition(queue, [](const Node* each) {
      return each->record.incident && each->record.incident->fault.verdict == Verdict::faulty;
    });
    std::set<NodeName> making_room;
    for (Node* next : queue) {
      Node& node = *next;
      if (node.policy->mode == Mode::observe) continue;
      const auto blocker = blocker_to_leaving(fleet_, node, now_);
      if (!blocker) {
        visit(node, [](Lifecycle& each) { each.admit(); });
      } else if (const Node* degraded = node_to_make_room(fleet_, node, making_room, now_)) {
        making_room.insert(degraded->record.name);
        visit(degraded->record.name, [&](Lifecycle& each) { each.make_room_for(node.record.name); });
      } else if (blocker->until) {
        fleet_.set_wake(node, std::min(*blocker->until, node.live.wake.value_or(Time::max())));
      }
    }
  }

 private:
  template <class Part, class Handler>
  static Reply handle(Part part, const Handler& handler) {
    if constexpr (std::is_void_v<decltype(handler(part))>) {
      handler(part);
    } else if (Reply reply = handler(part); !reply) {
      return reply;
    }
    part.finish();
    return {};
  }

  template <class Handler>
  Reply in_fabric(const Handler& handler) {
    return handle(FabricCare(fleet_, step_, now_), handler);
  }

  template <class Handler>
  Reply visit(Node& node, const Handler& handler) {
    return handle(Lifecycle(fleet_, node, step_, now_), handler);
  }

  template <class Handler>
  Reply visit(const NodeName& name, const Handler& handler) {
    const auto found = fleet_.nodes.find(name);
    if (found == fleet_.nodes.end()) return refuse(Kind::not_found, "no node named {} has enrolled", name.str());
    return visit(found->second, handler);
  }

  [[nodiscard]] Reply check_revision(const NodeName& name, const std::optional<std::string>& seen) const {
    const auto node = fleet_.nodes.find(name);
    if (!seen || node == fleet_.nodes.end() || *seen == revision_of(node->second.record)) return {};
    const std::string wait = waiting_for(fleet_, node->second, now_).what;
    return refuse(Kind::conflict, "{} has changed since you looked, and now {}. Look at it again", name.str(),
                  wait.empty() ? "waits for nothing" : "waits for " + wait);
  }

  void touch(const NodeName& name) {
    visit(name, [](Lifecycle&) {});
  }

  template <class Handler>
  Reply command(const NodeName& name, const Handler& handler) {
    if (const auto node = fleet_.nodes.find(name);
        node != fleet_.nodes.end() && node->second.policy->mode == Mode::observe) {
      return refuse(Kind::conflict, "the mode is observe, in which gpumend touches nothing");
    }
    return visit(name, handler);
  }

  template <class Handler>
  Reply command_on_repair(std::uint64_t id, const Handler& handler) {
    return node_of(fleet_.open_repairs, id, fleet_.record.repairs, "repair").and_then([&](const NodeName& node) {
      return command(node, handler);
    });
  }

  static tl::expected<NodeName, Refusal> node_of(const std::map<std::uint64_t, NodeName>& open, std::uint64_t id,
                                                 std::uint64_t last_id, std::string_view noun) {
    if (const auto found = open.find(id); found != open.end()) return found->second;
    if (id == 0 || id > last_id) return refuse(Kind::not_found, "there is no {} {}", noun, id);
    return refuse(Kind::conflict, "{} {} has already ended", noun, id);
  }

  Fleet& fleet_;
  Step& step_;
  Time now_;
};

}  // namespace

Engine::Engine(const Catalog& catalog, Settings settings, Snapshot snapshot)
    : fleet_(std::make_unique<Fleet>(catalog, std::move(settings), std::move(snapshot))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

tl::expected<Step, Refusal> Engine::step(const Event& event, Time now) {
  Step step;
  // Mutes and suspensions can be many, so whatever changes them says so itself.
  const auto counters = [&record = fleet_->record] {
    return std::tuple(record.incidents, record.repairs, record.tickets, record.tasks, record.breakers,
                      record.breaker_closed, record.fabric_faults, record.fabric_tests, record.sweeps);
  };
  const auto before = counters();
  Dispatcher dispatcher(*fleet_, step, now);
  if (Reply reply = std::visit(dispatcher, event); !reply) return tl::unexpected(std::move(reply.error()));
  record_breakers(*fleet_, step, self, now);
  if (std::holds_alternative<event::ClockStepped>(event)) {  // it may come before Start, so it starts nothing
    step.fleet = fleet_->record;
    return step;
  }
  dispatcher.cordon_neighbours();
  dispatcher.admit_queued();
  dispatcher.review_quarantines();
  dispatcher.light_locators();
  guard_writes(*fleet_, step, now);
  if (step.fleet || counters() != before) step.fleet = fleet_->record;
  return step;
}

std::optional<Time> Engine::next_wake() const {
  const Time wake = std::min(
      {fleet_->wakes.empty() ? Time::max() : fleet_->wakes.begin()->first, fleet_->breakers_wake.value_or(Time::max()),
       fleet_->expected_nodes.wake.value_or(Time::max()), fleet_->fabric.wake.value_or(Time::max())});
  return wake == Time::max() ? std::nullopt : std::optional(wake);
}

const NodeRecord* Engine::find(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  return found == fleet_->nodes.end() ? nullptr : &found->second.record;
}

AgentOrders Engine::orders(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  return found == fleet_->nodes.end() ? AgentOrders{fleet_->settings.heartbeat} : orders_for(*fleet_, found->second);
}

bool Engine::expects(const NodeName& node) const { return gpumend::expects(*fleet_, node); }

std::optional<HealthRecord> Engine::health(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return std::nullopt;
  return found->second.health.unpack();
}

std::vector<AgentSummary> Engine::agents(std::string_view after, std::size_t limit, std::optional<Presence> only,
                                         Time now) const {
  return list_agents(*fleet_, NodeName::parse(after).value_or(NodeName()), limit, only, now);
}

std::optional<NodeSummary> Engine::summary(const NodeName& node, Time now) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return std::nullopt;
  return summarize(*fleet_, found->second, now);
}

std::optional<NodeNotice> Engine::notice(const NodeName& node, Time now) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return std::nullopt;
  const Node& known = found->second;
  const NodeSummary summary = summarize(*fleet_, known, now);
  return NodeNotice{node,          known.policy->mode == Mode::observe,   summary.state,        summary.signature,
                    summary.fault, waiting_for(*fleet_, known, now).what, known.record.requests};
}

std::vector<NodeSummary> Engine::summaries(std::string_view after, std::size_t limit, Time now) const {
  std::vector<NodeSummary> page;
  for (auto at = fleet_->nodes.upper_bound(NodeName::parse(after).value_or(NodeName()));
       at != fleet_->nodes.end() && page.size() < limit; ++at) {
    page.push_back(summarize(*fleet_, at->second, now));
  }
  return page;
}

FabricSummary Engine::fabric(Time now) const { return summarize_fabric(*fleet_, now); }

std::uint64_t Engine::last_fabric_test() const { return fleet_->record.fabric_tests; }

std::vector<LinkSummary> Engine::links(const LinkQuery& query) const { return list_links(*fleet_, query); }

std::vector<Coverage> Engine::coverage(const std::string& after, std::size_t limit) const {
  return list_coverage(*fleet_, after, limit);
}

std::vector<Mute> Engine::mutes(Time now) const {
  std::vector<Mute> current = fleet_->record.mutes;
  std::erase_if(current, [&](const Mute& each) { return each.until <= now; });
  return current;
}

std::optional<Explanation> Engine::why(const NodeName& node, Time now) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return explain_switch(*fleet_, node);
  return explain(*fleet_, found->second, now);
}

std::vector<Explanation> Engine::approvals(std::uint64_t after, std::size_t limit, Time now) const {
  return approvals_in(*fleet_, after, limit, now);
}

Overview Engine::overview(Time now) const {
  Overview view = overview_of(*fleet_, now);
  view.suspensions = suspensions(now);
  return view;
}

std::vector<Placement> Engine::places() const { return places_in(*fleet_); }

std::vector<Comparison> Engine::speeds(const NodeName& node) const {
  const auto record = health(node);
  return record ? fleet_->peers.compare(*record) : std::vector<Comparison>();
}

std::vector<Suspension> Engine::suspensions(Time now) const {
  std::vector<Suspension> current = fleet_->record.suspensions;
  std::erase_if(current, [&](const Suspension& each) { return each.over(now); });
  return current;
}

std::vector<Trust> Engine::trust() const { return fleet_->track_record.all_trust(fleet_->settings.policy.earned); }

const Settings& Engine::settings() const { return fleet_->settings; }

const Policy& Engine::policy_of(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  return found == fleet_->nodes.end() ? fleet_->settings.policy : *found->second.policy;
}

}  // namespace gpumend
