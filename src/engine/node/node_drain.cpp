#include "engine/node/node_drain.h"

#include "engine/node/jobs_at_stake.h"
#include "engine/node/node_stakes.h"

namespace gpumend {
namespace {

constexpr Duration between_evictions = 1min;
constexpr int polls_between_blocked_evictions = 5;  // counted in the scheduler's fastest polls

std::string eviction_warning(std::optional<Time> when) {
  return when ? fmt::format(" Jobs still on the node at {} will be requeued.", format_time(*when)) : "";
}

}  // namespace

bool NodeDrain::wait_for_jobs() {
  Drain& state = case_.edit().drain;
  if (!neighbours_.are_out()) {
    state.postponed = !state.owners_told;
    return false;
  }
  if (std::exchange(state.postponed, false)) state.since = now_;
  if (status().jobs.empty()) return true;

  if (!state.owners_told) tell_owners();
  const std::optional<Time> wait_ends = eviction_time(node_);
  if ((wait_ends && now_ >= *wait_ends) || just_checkpointed(node_, now_)) return true;
  scheduler_.read_by(wait_ends);
  return false;
}

bool NodeDrain::clear() {
  if (!status().jobs.empty() || (evicts_bystanders(open_repair().action) && !status().bystanders.empty()) ||
      must_stop_gpu_holders()) {
    evict();
    return false;
  }
  return !in<phase::Ticketed>() && evidence_.is_saved();
}

bool NodeDrain::must_stop_gpu_holders() const {
  return open_repair().action == Action::gpu_reset && !status().gpu_holders.empty();
}

void NodeDrain::tell_owners() {
  case_.edit().drain.owners_told = true;
  std::optional<Time> wait_ends = eviction_time(node_);
  if (wait_ends) wait_ends = std::max(*wait_ends, now_);
  const Diagnosis& fault = incident().fault;
  const std::span<const Job> jobs = status().jobs;
  const std::vector<Job> own(jobs.begin(), jobs.begin() + static_cast<std::ptrdiff_t>(scheduler_.own_jobs()));
  const bool ruined = fault.job_lost && !own.empty();
  const bool wipes = loses_data(open_repair().action) && !own.empty();
  log_.write(HistoryKind::drain, fmt::format("Waiting for {} {}{}{}", describe(jobs),
                                             wait_ends ? "until " + format_time(*wait_ends) : "for as long as it takes",
                                             ruined ? "; the fault has probably ruined the work already" : "",
                                             wipes ? ". Owners are told that the local disks will be erased" : ""));

  if (!own.empty() && (wait_ends || wipes)) {
    std::string text = fmt::format("gpumend: on {}, {}.", name().str(), fault.summary);
    if (wipes) {
      text += fmt::format(
          " The node's local disks will be erased {}, with any checkpoint on them. Copy what you need to shared "
          "storage.",
          wait_ends ? "as soon as its jobs are gone" : "when its jobs have ended");
    }
    if (ruined) text += " Results since the fault may be wrong.";
    if (!ruined && wait_ends) text += wipes ? " Please checkpoint there now." : " Please checkpoint now.";
    request(effect::Notify{name(), own, text + eviction_warning(wait_ends), !ruined && wait_ends});
  }
  tell_neighbours_owners(own, wait_ends);
}

// The fault has done nothing to these jobs, so they are asked to save their work.
void NodeDrain::tell_neighbours_owners(std::span<const Job> own, std::optional<Time> wait_ends) {
  for (const NeighbourStatus& neighbour : status().neighbours) {
    std::vector<Job> theirs = neighbour.jobs;
    std::erase_if(theirs, [&](const Job& job) { return std::ranges::count(own, job.id, &Job::id) > 0; });
    // Only a host's own wipe has other nodes at stake, and their disks are on it.
    const bool erased = loses_data(open_repair().action);
    if (theirs.empty() || (!wait_ends && !erased)) continue;
    request(effect::Notify{
        neighbour.node, std::move(theirs),
        fmt::format("gpumend: the host of {} is to be turned off, for a repair of {}.{}{}{}", neighbour.node.str(),
                    name().str(),
                    erased ? " Its local disks will be erased, with any checkpoint on them. Copy what you need to "
                             "shared storage."
                           : "",
                    wait_ends ? " Please checkpoint now." : "", eviction_warning(wait_ends)),
        wait_ends.has_value()});
  }
}

void NodeDrain::evict() {
  Drain& state = case_.edit().drain;
  if (state.first_eviction && now_ < next_eviction_) return;
  if (!state.first_eviction) {
    state.first_eviction = now_;
    case_.edit().phase_since = now_;
    case_.edit().remind_at = now_ + stall_limit;
    log_.write(HistoryKind::drain, fmt::format("{}. Evicting {} for repair {}, on the authority of {}",
                                               status().jobs.empty()          ? "Its GPUs are idle"
                                               : now_ >= eviction_time(node_) ? "The wait is over"
                                                                              : "The work has just been saved",
                                               describe_evicted(status(), open_repair().action), open_repair().id,
                                               open_repair().authority()));
    std::erase_if(pacing_.service_evictions, [&](const auto& each) { return each.second + stall_limit < now_; });
    for (const Job& job : status().jobs) {
      if (!job.service.empty()) pacing_.service_evictions[job.service] = now_;
    }
  }
  // The holders are stopped in steps, each as soon as the work before it has gone.
  const bool holders = must_stop_gpu_holders();
  next_eviction_ = now_ + (holders ? polls_between_blocked_evictions * settings().fastest_poll : between_evictions);
  std::vector<NodeName> neighbours = neighbours_at_stake(fleet_, node_, now_);
  for (const NeighbourStatus& each : status().neighbours) {
    if (!each.scheduled) std::erase(neighbours, each.node);
  }
  request(effect::Evict{name(), cordoning_.begin_call(Call::Kind::evict), evicts_bystanders(open_repair().action),
                        std::move(neighbours), eviction_losses_of(node_, open_repair().action), holders});
}

void NodeDrain::take_answer_to_eviction(const std::string& blocked) {
  case_.edit().drain.blocked = blocked;
  if (blocked.empty()) return;
  next_eviction_ = now_ + polls_between_blocked_evictions * settings().fastest_poll;
  if (log_.should_log("blocked", 10min)) log_.write(HistoryKind::drain, "The eviction waits: " + blocked);
}

}  // namespace gpumend
