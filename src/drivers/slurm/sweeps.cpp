// Sweeps as ordinary jobs. srun hands back their output, so no shared file system is needed.

#include <unistd.h>

#include "drivers/fabric/sweep_output.h"
#include "drivers/slurm/slurm.h"

namespace gpumend {
namespace {

std::string reservation_of(const NodeName& node) { return "gpumend-" + node.str(); }

bool has_reservation_of(const std::string& listed, const NodeName& node) {
  return contains(listed, fmt::format("ReservationName={} ", reservation_of(node)));
}

}  // namespace

Result<std::string> Slurm::list_reservations(const std::stop_token& stop) const {
  return output_of(call({options_.scontrol, "--oneliner", "show", "reservation"}), stop);
}

// A node under someone else's reservation is not idle.
Result<std::vector<IdleNode>> Slurm::idle(const SweepJob& job, const std::stop_token& stop) const {
  Invocation list = call({options_.sinfo, "--noheader", "--Node", "--format=%N|%R|%T|%a"});
  if (!job.partition.empty()) list.arguments.push_back("--partition=" + job.partition);
  list.max_output_bytes *= 16;
  const auto text = output_of(list, stop);
  if (!text) return failure(text);
  if (trim(*text).empty() && !job.partition.empty())
    return fail("Slurm has no node in a partition named {}", job.partition);
  std::map<NodeName, IdleNode> nodes;
  for (const std::string_view line : split(*text, '\n')) {
    if (trim(line).empty()) continue;
    const auto cells = split(trim(line), '|');
    const auto name = NodeName::parse(cells.front());
    if (!name || cells.size() != 4) return fail("sinfo printed a line that is not a node: '{}'", printable(line, 100));
    // Any mark after the state is a reason to leave the node: it is powered down, silent, or about to restart.
    const bool reserved = cells[2] == "reserved";
    const bool finishing = cells[2] == "completing";
    if (cells[3] == "up" && (cells[2] == "idle" || reserved || finishing))
      nodes.try_emplace(*name, IdleNode{*name, std::string(cells[1]), reserved, "", finishing});
  }
  std::vector<IdleNode> idle;
  idle.reserve(nodes.size());
  std::optional<std::string> reservations;
  for (auto& [name, node] : nodes) {
    if (node.reserved && !reservations) {
      auto shown = list_reservations(stop);
      if (!shown) return failure(shown);
      reservations = std::move(*shown);
    }
    if (!node.reserved || (reservations && has_reservation_of(*reservations, name))) idle.push_back(std::move(node));
  }
  return idle;
}

// The reservation has no end, so that a crash leaves the node out of service. FLEX lets a job in it also use
// a node outside it.
Result<> Slurm::reserve(const effect::Reserve& reserve, const std::stop_token& stop) const {
  const std::string name = "reservationname=" + reservation_of(reserve.node);
  auto done = reserve.on
                  ? scontrol({"create", "reservation", name, "nodes=" + reserve.node.str(), "starttime=now",
                              "duration=infinite", "flags=flex,ignore_jobs", fmt::format("users={}", ::geteuid())},
                             stop)
                  : scontrol({"delete", name}, stop);
  if (done) return done;
  const auto all = list_reservations(stop);
  const bool as_asked = all && has_reservation_of(*all, reserve.node) == reserve.on;
  return as_asked ? Result<>() : done;
}

SweepResult Slurm::sweep(const SweepJob& job, const effect::StartSweep& sweep, const std::stop_token& stop) const {
  std::vector<std::string> nodes;
  nodes.reserve(sweep.nodes.size());
  for (const NodeName& node : sweep.nodes) nodes.push_back(node.str());
  const std::string name = fmt::format("gpumend-sweep-{}", sweep.sweep);
  // The sweep gives way to every waiting job, and fails if it cannot start at once.
  Invocation run =
      call({options_.srun, "--job-name=" + name, "--nodelist=" + join(nodes, ","),
            fmt::format("--nodes={}", nodes.size()), fmt::format("--ntasks-per-node={}", job.ranks_per_node),
            "--partition=" + sweep.partition, "--exclusive", "--immediate=10", "--nice=1000000000",
            fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(job.timeout).count()), "--input=none",
            "--chdir=/", "--wait=30"});
  if (sweep.reserved) run.arguments.push_back("--reservation=" + reservation_of(*sweep.reserved));
  run.arguments.insert(run.arguments.end(), job.options.begin(), job.options.end());
  run.arguments.insert(run.arguments.end(), job.run.begin(), job.run.end());
  run.timeout = job.timeout;
  const auto done = run_process(run, stop);
  if (!done) return {.detail = done.error().message};
  // A killed srun leaves its job behind.
  if (!done->exit_code)
    std::ignore = output_of(call({options_.scancel, "--jobname=" + name, fmt::format("--user={}", ::geteuid())}));
  return read_sweep(*done, sweep.nodes.size() * job.ranks_per_node);
}

}  // namespace gpumend
