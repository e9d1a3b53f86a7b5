#include "codec/slurm/output.h"

#include <algorithm>

#include "base/named.h"
#include "base/text.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

// What Slurm writes in place of whatever reason a node has: after a registration that does not match slurm.conf
// (validate_node_specs), and when slurmstepd drains its own node (stepd_drain_node).
constexpr auto slurms_own_reasons = words(
    "gres/* count reported lower than configured (*)", "gres/* count too low (*)",
    "gres/* count changed and jobs are using them (*)", "gres/* type changed and jobs are using them",
    "gres/* reported but not configured", "Could not unpack gres data", "RestrictedCoresPerGPU*",
    "Reported active features (*)", "Low socket?core?thread count", "Low CPUs", "Low RealMemory", "Low RealMemory (*)",
    "Low TmpDisk", "CoreSpec differ", "Kill task failed", "Kill task failed (JobId=*)", "Job step not running",
    "Job step not running (JobId=*)", "SlurmdSpoolDir is full", "switch_g_job_postfini failed");

// A bad registration may give several, with commas between them. A person who adds a word has made the reason theirs.
bool is_slurms_own(std::string_view reason) {
  const auto is_known = [](std::string_view text) {
    return std::ranges::any_of(slurms_own_reasons, [&](std::string_view each) { return matches_glob(each, text); });
  };
  return is_known(reason) ||
         std::ranges::all_of(split(reason, ','), [&](std::string_view each) { return is_known(trim(each)); });
}

// What Slurm writes when it marks a node as down by itself.
bool is_reason_for_down(std::string_view reason) {
  constexpr auto reasons = words("Not responding", "Node unexpectedly rebooted", "ResumeTimeout reached");
  return std::ranges::count(reasons, reason) > 0;
}

// "IDLE+DRAIN+NOT_RESPONDING". Older releases also put a mark such as * after the first word.
class NodeFlags {
 public:
  explicit NodeFlags(std::string_view state) : state_("+" + lower(state)) {}

  [[nodiscard]] bool has(std::string_view start) const { return contains(state_, fmt::format("+{}", start)); }
  [[nodiscard]] bool silent() const { return has("not_responding") || contains(state_, "*"); }
  [[nodiscard]] Membership membership() const {
    return has("powered_down") || has("powering_down") ? Membership::powered_down : Membership::present;
  }

 private:
  std::string state_;
};

// The rest of the first line that starts in this way. Later ones may be lines of someone's reason or comment.
std::string_view line_after(std::string_view text, std::string_view start) {
  for (std::string_view line : split(text, '\n')) {
    if (consume(line, start)) return trim(line);
  }
  return "";
}

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

NodeFlags flags_in(std::string_view text) { return NodeFlags(first_word(line_after(text, "   State="))); }

// Without " [root@1766654824]".
std::string_view reason_in(std::string_view text) {
  const std::string_view reason = line_after(text, "   Reason=");
  const auto stamp = reason.rfind(" [");
  const bool is_stamped =
      stamp != std::string_view::npos && reason.ends_with(']') && contains(reason.substr(stamp), "@");
  return is_stamped ? reason.substr(0, stamp) : reason;
}

std::string_view without_notes(std::string_view reason) {
  constexpr auto notes = words(" : reboot issued", " : reboot complete", " : reboot timed out", " : reboot requested",
                               " : Not responding", " : ResumeTimeout reached");
  for (bool stripped = true; stripped;) {
    stripped = false;
    for (const std::string_view note : notes) {
      if (!reason.ends_with(note)) continue;
      reason.remove_suffix(note.size());
      stripped = true;
    }
  }
  return reason;
}

ReasonEdit edit_of(std::string_view whole_reason, const NodeFlags& flags) {
  const std::string_view reason = without_notes(whole_reason);
  // Nobody can drain a node without a reason, but Slurm may clear it when it powers the node up or down.
  if (flags.has("drain") && (reason.empty() || is_slurms_own(reason))) return ReasonEdit::replaced;
  // It then fills the gap, if it marks the node as down.
  if (flags.has("drain") && flags.has("down") && is_reason_for_down(reason)) return ReasonEdit::replaced;
  if (reason == "ResumeTimeout reached") return ReasonEdit::replaced;
  const std::string_view notes = whole_reason.substr(reason.size());
  // After a bad registration Slurm keeps the flag of the reboot, although the node is back.
  const bool reboots = flags.has("reboot") && !flags.has("invalid_reg");
  const bool notes_hold = notes.empty() || reboots || (notes == " : Not responding" && flags.silent());
  return notes_hold ? ReasonEdit::none : ReasonEdit::stale_note;
}

// A person's resume clears the reason with the drain. Power saving clears only the drain.
std::string what_lifts_drains(const NodeFlags& flags, std::string_view reason) {
  const bool saves_power = flags.membership() == Membership::powered_down || flags.has("powering_up");
  return saves_power || !reason.empty() ? "Slurm's power saving" : "";
}

}  // namespace

Result<NodeStatus> parse_slurm_node(std::string_view text, const NodeName& node) {
  const auto nodes = std::ranges::count_if(split(text, '\n'), [](auto line) { return line.starts_with("NodeName="); });
  if (nodes != 1 || first_word(line_after(text, "NodeName=")) != node.str() || line_after(text, "   State=").empty())
    return fail("scontrol did not describe the one node {}: '{}'", node.str(), printable(trim(text), 100));

  const NodeFlags flags = flags_in(text);
  const std::string_view reason = without_notes(reason_in(text));
  NodeStatus status{
      .cordoned = flags.has("drain") || flags.has("down") || flags.has("fail"),
      .reason = printable(reason),
      .reachable = !flags.silent() && !flags.has("reboot"),
      .responding = !flags.silent() || flags.has("power"),
      .automatic = flags.has("down") && !flags.has("drain") && is_reason_for_down(reason),
      .by_script = reason == "Prolog error" || reason == "Epilog error" || reason.starts_with(hook_reason),
      .membership = flags.membership(),
      .shows_reason = true,
      .reason_edit = edit_of(reason_in(text), flags)};
  // Slurm returns a node that is only DOWN after 'scontrol reboot', and with ReturnToService=2 after any restart.
  const bool only_down = flags.has("down") && !flags.has("drain") && !flags.has("fail") && !flags.has("reboot");
  status.restart_may_lift = only_down && !status.automatic && !reason.empty();
  if (!status.cordoned) {
    status.lifts_cordons = what_lifts_drains(flags, reason);
    status.reason.clear();
  }
  if (flags.has("invalid_reg"))
    status.unfit = "slurmd has registered less than slurm.conf says (INVALID_REG). Restart slurmd once it is all there";

  // "BootTime=1766654824 SlurmdStartTime=1766654830"
  const std::vector<std::string_view> times = split_words(line_after(text, "   BootTime="));
  if (times.size() != 2) return status;
  status.registration = times[1];
  if (const auto boot = to_number<std::uint32_t>(times[0]); boot && (flags.has("cloud") || flags.has("dynamic")))
    status.instance_started = Time(std::chrono::seconds(*boot));
  return status;
}

Result<std::map<NodeName, std::vector<std::string>>> parse_slurm_partitions(std::string_view text) {
  std::map<NodeName, std::vector<std::string>> partitions;
  for (const std::string_view line : split(text, '\n')) {
    std::string partition;
    for (std::string_view word : split_words(line)) {
      if (consume(word, "PartitionName=")) partition = printable(word);
      if (partition.empty() || !consume(word, "Nodes=") || word == "(null)") continue;
      const auto names = expand_host_lines(word);
      if (!names) return failure(names);
      for (const NodeName& name : *names) partitions[name].push_back(partition);
    }
    if (partitions.size() > max_hosts) return fail("the partitions have more than {} nodes", max_hosts);
  }
  for (auto& [name, own] : partitions) std::ranges::sort(own);
  return partitions;
}

bool slurm_lacks_node(std::string_view text, const NodeName& node) {
  return trim(text) == fmt::format("Node {} not found", node.str());
}

std::string reason_lost_by_reboot(std::string_view text) {
  const std::string_view reason = reason_in(text);
  return contains(reason, " : reboot issued") ? std::string(without_notes(reason)) : "";
}

std::string why_reboot_is_skipped(std::string_view text) {
  const NodeFlags flags = flags_in(text);
  if (flags.membership() == Membership::powered_down) return "Slurm has powered the node down";
  return flags.has("power_down") ? "Slurm is about to power the node down" : "";
}

Result<SlurmNodes> parse_slurm_nodes(std::string_view text) {
  std::map<NodeName, ListedNode> by_name;
  SlurmNodes nodes;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    std::vector<std::string_view> cells = split(line, '|');
    std::ranges::transform(cells, cells.begin(), trim);
    if (cells.size() != 5) return fail("sinfo printed a line that is not about nodes: '{}'", printable(line, 100));
    if (cells[0].empty()) continue;  // a partition with no nodes
    const auto names = expand_host_lines(cells[0]);
    if (!names) return failure(names);
    const NodeFlags flags(cells[2]);
    const Membership membership = flags.membership();
    nodes.has_cloud_nodes = nodes.has_cloud_nodes || flags.has("cloud");
    const std::uint64_t gpus = slurm_gpus_in(cells[3]);
    for (const NodeName& name : *names) {
      ListedNode& node = by_name.try_emplace(name, ListedNode{name, membership}).first->second;
      const std::string partition = printable(cells[1]);
      node.partitions.insert(std::ranges::lower_bound(node.partitions, partition), partition);
      nodes.gpus[name] = gpus;
    }
    if (by_name.size() > max_hosts) return fail("sinfo listed more than {} nodes", max_hosts);
  }
  for (auto& [name, node] : by_name) nodes.listed.push_back(std::move(node));
  return nodes;
}

std::uint64_t slurm_gpus_in(std::string_view resources) {
  // What a job was given has both the total and each type's count. Other lists have one or the other.
  std::uint64_t total = 0;
  std::uint64_t of_types = 0;
  for (std::string_view item : split(resources, ',')) {
    if (!consume(item, "gres/")) consume(item, "gres:");
    item = item.substr(0, item.find('('));
    if (!consume(item, "gpu") || (!item.empty() && item.front() != ':' && item.front() != '=')) continue;
    const std::size_t last_mark = item.find_last_of(":=");
    const std::optional<std::uint32_t> count = to_number<std::uint32_t>(item.substr(last_mark + 1));
    const bool has_type = !item.empty() && (last_mark > 0 || !count);
    (has_type ? of_types : total) += count.value_or(1);
  }
  return std::max(total, of_types);
}

}  // namespace gpumend
