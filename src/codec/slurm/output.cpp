#include "codec/slurm/output.h"

#include <algorithm>

#include "base/named.h"
#include "base/text.h"

namespace gpumend {
namespace {

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

std::string_view bare_reason(std::string_view reason) {
  // " [root@1766654824]"
  if (const auto stamp = reason.rfind(" [");
      stamp != std::string_view::npos && reason.ends_with(']') && contains(reason.substr(stamp), "@")) {
    reason = reason.substr(0, stamp);
  }
  constexpr auto notes = words(" : reboot issued", " : reboot complete", " : reboot timed out", " : reboot requested",
                               " : Not responding");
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

// "gres/gpu=16" among what a job was given, or "gres:gpu:h100:8" among what it asked for.
std::uint64_t gpus_in(std::string_view resources) {
  std::uint64_t most = 0;
  for (std::string_view item : split(resources, ',')) {
    if (!consume(item, "gres/")) consume(item, "gres:");
    if (!consume(item, "gpu") || (!item.empty() && item.front() != ':' && item.front() != '=')) continue;
    most =
        std::max<std::uint64_t>(most, to_number<std::uint32_t>(item.substr(item.find_last_of(":=") + 1)).value_or(1));
  }
  return most;
}

}  // namespace

Result<NodeStatus> parse_slurm_node(std::string_view text, const NodeName& node) {
  std::vector<std::string_view> names;
  std::optional<std::string_view> state;
  std::optional<std::string_view> reason;
  for (std::string_view line : split(text, '\n')) {
    // The first of each counts: later ones may be lines of someone's reason or comment.
    if (consume(line, "NodeName=")) names.push_back(first_word(line));
    if (!state && consume(line, "   State=")) state = first_word(line);
    if (!reason && consume(line, "   Reason=")) reason = bare_reason(trim(line));
  }
  if (names.size() != 1 || names.front() != node.str() || !state || state->empty()) {
    return fail("scontrol did not describe the one node {}: '{}'", node.str(), printable(trim(text), 100));
  }
  const auto flags = split(*state, '+');
  const auto has = [&](std::string_view flag) {
    return std::ranges::any_of(flags, [&](std::string_view each) { return each.starts_with(flag); });
  };
  const bool silent = has("NOT_RESPONDING") || contains(*state, "*");
  return NodeStatus{.cordoned = has("DRAIN") || has("DOWN") || has("FAIL"),
                    .reason = printable(reason.value_or("")),
                    .reachable = !silent && !has("REBOOT"),
                    .responding = !silent || has("POWER"),
                    .automatic = has("DOWN") && !has("DRAIN") &&
                                 (reason == "Not responding" || reason == "Node unexpectedly rebooted"),
                    .by_script = reason == "Prolog error" || reason == "Epilog error" ||
                                 reason.value_or("").starts_with(hook_reason)};
}

std::string reason_lost_by_reboot(std::string_view text) {
  for (std::string_view line : split(text, '\n')) {
    if (consume(line, "   Reason="))
      return contains(line, " : reboot issued") ? std::string(bare_reason(trim(line))) : "";
  }
  return "";
}

Result<std::vector<SlurmJob>> parse_slurm_jobs(std::string_view text) {
  std::vector<SlurmJob> jobs;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    auto fields = split(line, '|');
    std::ranges::transform(fields, fields.begin(), trim);
    if (fields.size() < 8 || fields[0].empty() ||
        fields[0].find_first_not_of("0123456789_+") != std::string_view::npos) {
      return fail("squeue printed a line that is not a job: '{}'", printable(line, 100));
    }
    // Slurm counts a job's GPUs only where it is set to account for them.
    const std::uint64_t nodes = to_number<std::uint32_t>(fields[4]).value_or(1);
    const std::uint64_t gpus = std::max({gpus_in(fields[5]), gpus_in(fields[6]) * nodes, gpus_in(fields[7])});
    const std::chrono::seconds started(to_number<std::uint32_t>(fields[2]).value_or(0));
    jobs.push_back({.job = {.id = std::string(fields[0]),
                            .gpus = gpus,
                            .started = Time(started),
                            .owner = printable(fields[3], 64)},
                    .leaving = fields[1] == "COMPLETING",
                    .nodes = std::string(fields.size() > 8 ? fields[8] : "")});
  }
  return jobs;
}

}  // namespace gpumend
