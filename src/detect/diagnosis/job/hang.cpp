// Finds the ranks that the others were waiting for when a job hung.

#include <algorithm>

#include "detect/diagnosis/job/job.h"

namespace gpumend {
namespace {

constexpr std::size_t max_quoted = 64;

void quote(JobCause& cause, const std::string& file, std::uint64_t line, const std::string& text) {
  if (cause.evidence.size() >= max_quoted) return;
  cause.evidence.push_back({.signature = cause.signature,
                            .component = {.kind = ComponentKind::job},
                            .file = file,
                            .line = line,
                            .text = text});
}

// No rank can finish one of these until all have taken part.
bool needs_every_rank(std::string_view operation) {
  const std::string word = squeezed(operation);
  return std::ranges::any_of(words("allreduce", "allgather", "reducescatter", "alltoall", "barrier"),
                             [&](std::string_view each) { return contains(word, each); });
}

// Describes what must be the same on all ranks in one collective. Only some collectives need equal sizes.
std::string form_of(const std::string& operation, const std::string& sizes) {
  const std::string word = squeezed(operation);
  if (word == "send" || word == "recv" || word == "coalesced") return "";
  return (word == "allreduce" || word == "broadcast") && !sizes.empty() ? fmt::format("{} of {}", operation, sizes)
                                                                        : operation;
}

using Forms = std::map<std::string, std::set<unsigned>>;

// Blames the ranks that differ from the most common form. If no form is the most common, it blames them all.
std::optional<JobCause> disagreement(Forms forms, std::int64_t sequence) {
  forms.erase("");
  if (forms.size() < 2) return std::nullopt;
  JobCause cause{.signature = "job-collectives-differ"};
  const std::size_t most =
      std::ranges::max_element(forms, {}, [](const auto& each) { return each.second.size(); })->second.size();
  const bool majority = std::ranges::count_if(forms, [&](const auto& each) { return each.second.size() == most; }) == 1;
  std::vector<std::string> names;
  for (const auto& [form, ranks] : forms) {
    (majority && ranks.size() == most ? cause.waiting : cause.ranks).insert(ranks.begin(), ranks.end());
    if (names.size() < 3) names.push_back(form);
  }
  cause.detail = fmt::format("collective {} is {}", sequence, join(names, " on some and "));
  return cause;
}

class DumpAnalysis {
 public:
  explicit DumpAnalysis(const JobEvidence& job) : job_(&job) {
    for (const auto& [rank, dump] : job.dumps) {
      if (dump.what->waits_point_to_point) cause_.waiting.insert(rank);
      for (const auto& [name, group] : dump.what->groups) {
        if (group.first_pending) cause_.waiting.insert(rank);
        ranks_by_group_[name].push_back(rank);
      }
    }
  }

  std::optional<JobCause> conclude() {
    if (cause_.waiting.empty()) return std::nullopt;
    for (const auto& [name, ranks] : ranks_by_group_) {
      if (auto differ = examine(name, ranks)) return differ;
    }
    if (cause_.ranks.empty()) {
      cause_.signature = "job-timeout";
      const unsigned rank = *cause_.waiting.begin();
      quote(cause_, *job_->dumps.at(rank).file, 0,
            fmt::format("rank {} has unfinished work, and no rank with a dump is behind it", rank));
    }
    return cause_;
  }

 private:
  [[nodiscard]] const FlightDump::Group& state(unsigned rank, const std::string& name) const {
    return job_->dumps.at(rank).what->groups.at(name);
  }

  std::optional<JobCause> examine(const std::string& name, const std::vector<unsigned>& ranks) {
    constexpr auto never = std::numeric_limits<std::int64_t>::max();
    const unsigned first =
        std::ranges::min(ranks, {}, [&](unsigned rank) { return state(rank, name).first_pending.value_or(never); });
    const FlightDump::Group& stalled = state(first, name);
    if (!stalled.first_pending) return std::nullopt;
    const std::int64_t sequence = *stalled.first_pending;
    const std::string what = fmt::format("collective {} ({}) of group {}", sequence, stalled.operation, name);
    Forms forms;
    std::set<unsigned> arrived;
    std::optional<unsigned> ahead;
    for (const unsigned rank : ranks) {
      const FlightDump::Group& group = state(rank, name);
      if (group.last_enqueued >= sequence) arrived.insert(rank);
      if (group.first_pending == sequence) forms[form_of(group.operation, group.sizes)].insert(rank);
      if (group.last_enqueued >= sequence && group.first_pending != sequence) ahead = rank;
    }
    if (auto differ = disagreement(forms, sequence)) {
      quote(*differ, *job_->dumps.at(first).file, 0, fmt::format("rank {} waits in {}", first, what));
      return differ;
    }
    if (ahead && needs_every_rank(stalled.operation)) {
      for (const auto& [form, behind] : forms) {
        for (const unsigned rank : behind)
          blame(rank, fmt::format("has not finished {}, which rank {} has", what, *ahead));
      }
    } else {
      blame_absent(first, name, arrived, what);
    }
    return std::nullopt;
  }

  void blame_absent(unsigned waiter, const std::string& name, const std::set<unsigned>& arrived,
                    const std::string& what) {
    const auto& members = job_->dumps.at(waiter).what->members;
    const auto found = members.find(name);
    if (found == members.end()) return;
    // If few ranks have a dump, a missing one only shows that it was not handed in.
    const bool most_dumped = job_->dumps.size() * 2 > job_->log.world_size;
    for (const auto& [from, to] : found->second) {
      for (unsigned rank = from; rank <= to; ++rank) {
        if (arrived.contains(rank) || cause_.waiting.contains(rank)) continue;
        if (job_->dumps.contains(rank)) {
          blame(rank, fmt::format("never entered {}, where rank {} waits", what, waiter));
        } else if (most_dumped && cause_.ranks.insert(rank).second) {
          quote(cause_, *job_->dumps.at(waiter).file, 0,
                fmt::format("rank {} left no dump, and rank {} waits for it in {}", rank, waiter, what));
        }
      }
    }
  }

  void blame(unsigned rank, const std::string& why) {
    if (cause_.ranks.insert(rank).second)
      quote(cause_, *job_->dumps.at(rank).file, 0, fmt::format("rank {} {}", rank, why));
  }

  const JobEvidence* job_;
  std::map<std::string, std::vector<unsigned>> ranks_by_group_;
  JobCause cause_{.signature = "job-rank-stuck"};
};

using Group = std::map<unsigned, JobEvidence::From<RankProgress>>;

bool waits(const RankProgress& progress) { return progress.waits_at || progress.enqueued > progress.completed; }

// Lines that name no group may belong to several. They are surely one group only if every rank has its job-wide number.
std::optional<JobCause> disagreement_in(const Group& group) {
  std::map<std::int64_t, Forms> by_sequence;
  for (const auto& [rank, from] : group) {
    if (!from.what->in_world) return std::nullopt;
    if (const auto at = from.what->waits_at)
      by_sequence[*at][form_of(from.what->operation, from.what->size)].insert(rank);
  }
  for (const auto& [sequence, forms] : by_sequence) {
    if (auto differ = disagreement(forms, sequence)) return differ;
  }
  return std::nullopt;
}

void blame_silent(const JobEvidence& job, JobCause& cause) {
  std::set<unsigned> heard = cause.waiting;
  for (const JobEvent& event : job.log.events) {
    if (event.role == JobRole::waiting || event.role == JobRole::peer)
      heard.insert(event.ranks.begin(), event.ranks.end());
  }
  const unsigned world = std::max(job.log.world_size, *heard.rbegin() + 1);
  // If at most half of the ranks reported, the log is an excerpt, or only one group timed out.
  if (heard.size() * 2 <= world) return;
  for (unsigned rank = 0; rank < world; ++rank) {
    if (!heard.contains(rank)) cause.ranks.insert(rank);
  }
  if (!cause.ranks.empty()) cause.detail = "they did not time out when the others did";
}

std::optional<JobCause> from_watchdogs(const JobEvidence& job) {
  JobCause cause{.signature = "job-rank-stuck"};
  for (const auto& [name, group] : job.progress) {
    if (auto differ = disagreement_in(group)) return differ;
    for (const auto& [rank, from] : group) {
      if (waits(*from.what)) cause.waiting.insert(rank);
    }
  }
  for (const JobEvent& event : job.progress.empty() ? std::span(job.log.events) : std::span<const JobEvent>()) {
    if (event.role == JobRole::waiting) cause.waiting.insert(event.ranks.begin(), event.ranks.end());
  }
  if (cause.waiting.empty()) return std::nullopt;
  for (const auto& [name, group] : job.progress) {
    for (const auto& [rank, from] : group) {
      if (cause.waiting.contains(rank)) continue;
      cause.ranks.insert(rank);
      quote(cause, *from.file, from.what->line,
            fmt::format("rank {} had completed all its work, up to {}, and had entered no more", rank,
                        from.what->completed.value_or(-1)));
    }
  }
  // If most ranks are idle, they belong to groups that had no work, and are not to blame.
  if (cause.ranks.size() > cause.waiting.size()) cause = {.signature = cause.signature, .waiting = cause.waiting};
  if (cause.ranks.empty()) blame_silent(job, cause);
  if (cause.ranks.empty()) cause.signature = "job-timeout";
  return cause;
}

}  // namespace

std::optional<JobCause> find_hang(const JobEvidence& job) {
  auto recorded = DumpAnalysis(job).conclude();
  if (recorded && !recorded->ranks.empty()) return recorded;
  auto logged = from_watchdogs(job);
  return logged && (!recorded || !logged->ranks.empty()) ? logged : recorded;
}

}  // namespace gpumend
