#include "drivers/command/command.h"

#include "codec/codec.h"
#include "inventory/csv.h"
#include "platform/clock.h"
#include "platform/process.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Job& value) {
  field.required("id", value.id);
  field.required("gpus", value.gpus);
  field.required("started", value.started);
  field("owner", value.owner);
  field("checkpointed", value.checkpointed);
  field("checkpoint_local", value.checkpoint_local);
  field("service", value.service);
  field("replicas", value.replicas);
}

template <class Visitor>
void fields(Visitor& field, PlacedJob& value) {
  fields(field, value.job);
  field.required("nodes", value.nodes);
}

// "jobs" is required, because a script that forgot them would get a busy node rebooted.
template <class Visitor>
void fields(Visitor& field, NodeStatus& value) {
  field.required("cordoned", value.cordoned);
  field("reason", value.reason);
  field("reachable", value.reachable);
  field.required("jobs", value.jobs);
}

namespace {

void quote_ids(codec::Json& jobs) {
  if (!jobs.is_array()) return;
  for (codec::Json& job : jobs) {
    if (job.is_object() && job.contains("id") && job["id"].is_number()) job["id"] = job["id"].dump();
  }
}

}  // namespace

Result<NodeStatus> parse_status(std::string_view text) {
  auto json = codec::parse(text);
  if (!json) return failure(json);
  if (const auto jobs = json->find("jobs"); jobs != json->end()) quote_ids(*jobs);
  auto status = codec::from_json<NodeStatus>(*json, codec::Trust::peer);
  if (!status) return status;
  status->reason = std::string(trim(status->reason));
  status->responding = status->reachable;
  return status;
}

Result<std::string> CommandScheduler::run(const CommandTemplate& command,
                                          const std::map<std::string_view, std::string>& values,
                                          const std::stop_token& stop) const {
  return output_of({.arguments = command.expand(values), .timeout = timeout_, .folder = folder_}, stop);
}

Result<> CommandScheduler::write(const CommandTemplate& command, const std::map<std::string_view, std::string>& values,
                                 const std::stop_token& stop) const {
  return output_of({.arguments = command.expand(values), .timeout = timeout_, .folder = folder_, .supervised = true},
                   stop)
      .map(discard);
}

Result<NodeStatus> CommandScheduler::status(const effect::ReadNodeStatus& query, const std::stop_token& stop) const {
  const auto output = run(commands_.status, {{"node", query.node.str()}}, stop);
  if (!output) {
    // A script has no way to say that it does not know a node, other than to leave it out of its list.
    const auto listed = nodes(stop);
    if (!listed || std::ranges::count(*listed, query.node, &ListedNode::name) > 0) return failure(output);
    return NodeStatus{.membership = Membership::deleted};
  }
  auto status = parse_status(*output);
  if (!status)
    return fail("the status that {} printed is wrong: {}", commands_.status.program(), status.error().message);
  return status;
}

Result<std::vector<ListedNode>> CommandScheduler::nodes(const std::stop_token& stop) const {
  if (!commands_.nodes) return fail("no command lists the nodes");
  return run(*commands_.nodes, {}, stop).and_then(expand_host_lines).map(as_listed);
}

Result<std::vector<PlacedJob>> CommandScheduler::jobs(const std::stop_token& stop) const {
  if (!commands_.jobs) return fail("the scheduler has no 'jobs' command");
  return run(*commands_.jobs, {}, stop).and_then(codec::parse).and_then([](codec::Json jobs) {
    quote_ids(jobs);
    return codec::from_json<std::vector<PlacedJob>>(jobs, codec::Trust::peer);
  });
}

Result<> CommandScheduler::cordon(const effect::Cordon& cordon, const std::stop_token& stop) const {
  return write(commands_.cordon, {{"node", cordon.node.str()}, {"reason", cordon.reason}}, stop);
}

Result<std::string> CommandScheduler::evict(const effect::Evict& evict, const std::stop_token& stop) const {
  return write(commands_.evict, {{"node", evict.node.str()}}, stop).map([] { return std::string(); });
}

Result<> CommandScheduler::uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const {
  return write(commands_.release, {{"node", uncordon.node.str()}}, stop);
}

Result<> CommandScheduler::notify(const effect::Notify& notify, const std::stop_token& stop) const {
  Result<> told;
  if (commands_.notify) told = write(*commands_.notify, {{"node", notify.node.str()}, {"message", notify.text}}, stop);
  if (!commands_.checkpoint || !notify.ask_to_checkpoint) return told;
  return write(*commands_.checkpoint, {{"node", notify.node.str()}}, stop).and_then([&] { return told; });
}

event::Acted CommandExecutor::perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                      const std::stop_token& stop) const {
  const auto arguments = command_.expand(
      {{"node", act.node.str()},
       {"reason", act.reason},
       {"repair", std::to_string(act.repair)},
       {"boot", act.boot},
       {"service", service_of(act.component)},
       {"spare", act.spare.value_or(NodeName()).str()},
       {"pci", act.component.kind == ComponentKind::gpu && act.component.pci ? act.component.pci->str() : ""}});
  const Instant deadline = steady_clock() + time_left;
  if (const auto checked = last_check(); !checked)
    return {act.node, act.repair, ActionOutcome::not_issued, checked.error().message};
  const auto completion = run_process({.arguments = arguments,
                                       .timeout = std::chrono::ceil<std::chrono::seconds>(deadline - steady_clock()),
                                       .folder = folder_,
                                       .supervised = true,
                                       .may_outlive_us = true},
                                      stop);
  if (!completion) return {act.node, act.repair, ActionOutcome::not_issued, completion.error().message};
  if (completion->succeeded()) return {act.node, act.repair, ActionOutcome::done, ""};
  return {act.node, act.repair, ActionOutcome::failed, command_.program() + " " + completion->describe()};
}

}  // namespace gpumend
