#include "detect/evidence/job/job_reader.h"

#include <algorithm>

namespace gpumend {
namespace {

constexpr std::string_view job_log_source = "job log";
constexpr std::size_t max_ranks_held = 200'000;
constexpr std::size_t max_ranks_placed = 32'768;
// Fewer steps after an error may be another rank's, or buffered output, so they do not show that the job went on.
constexpr std::uint64_t steps_to_survive = 5;

constexpr auto setting_keys = words("NCCL version", "NCCL_IB_TIMEOUT", "NCCL_IB_RETRY_CNT");
constexpr auto other_keys = words(" nranks ", "(local_rank: ", "host      : ", "Root Cause (first",
                                  "enqueued NCCL work", "WorkNCCL(", "INFO Bootstrap", "; OOB ");
constexpr std::string_view ignored_exception = "Exception ignored ";

bool holds_any(std::string_view text, std::span<const std::string_view> keys) {
  return std::ranges::any_of(keys, [&](std::string_view key) { return contains(text, key); });
}

// PyTorch's "[E310 14:12:11.400184332 " and glog's "E0310 14:12:11.400184 ".
std::optional<Time> glog_time(std::string_view text) {
  static const Pattern stamp = pattern(R"(^\[?[IWEF](\d\d?)(\d\d) (\d\d:\d\d:\d\d)(?:\.(\d{3}))?)");
  const auto parts = stamp.capture(text.substr(0, 32));
  if (parts.empty()) return std::nullopt;
  const auto number = [&](std::size_t i) { return to_number<unsigned>(parts[i]).value_or(0); };
  const auto time = make_time(placeholder_year, number(1), number(2), parts[3]);
  return time ? std::optional(*time + Duration(number(4))) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> job_keywords() {
  std::vector<std::string_view> all = step_keywords();
  all.insert(all.end(), setting_keys.begin(), setting_keys.end());
  all.push_back(ignored_exception);
  all.insert(all.end(), other_keys.begin(), other_keys.end());
  return all;
}

JobReader::JobReader(const Catalog& catalog, Findings& findings)
    : catalog_(&catalog), findings_(&findings), job_(&findings.job), steps_(findings.job) {
  static const Pattern named = pattern(R"((?i).*rank[-_]?(\d+))");
  if (const auto parts = named.capture(findings.file); !parts.empty()) file_rank_ = to_rank(parts[1]);
}

void JobReader::read(const Labels& labels, const LogLine& prefix, const Line& line) {
  if (labels.task && labels.rank && labels.task != labels.rank) tasks_are_ranks_ = false;
  const std::string_view text = line.text;
  auto match = follow_tracebacks(text, catalog_->messages(LogOrigin::job).match(text));
  const bool describes = holds_any(text, other_keys);
  const bool step = StepReader::concerns(text);
  bool known = holds_any(text, setting_keys) && read_settings(text);
  if (match || describes || step) {
    const Writer writer = identify(labels, prefix, text);
    if (describes) {
      known = read_placement(writer, text) || known;
      read_address(writer, text);
      read_launcher_summary(text);
      read_progress(writer, line);
    }
    if (step) {
      const auto seen = steps_.read(line, writer.rank ? writer.rank : writer.task);
      known = known || seen.step;
      if (!match && !seen.signature.empty()) match = Match{.signature = seen.signature};
    }
    if (match) add(*match, writer, line);
  }
  if (match || known) findings_->sources.emplace(job_log_source);
}

// A traceback ends in its exception, whatever that is called.
std::optional<Match> JobReader::follow_tracebacks(std::string_view text, std::optional<Match> match) {
  if (contains(text, ignored_exception)) in_ignored_ = true;
  if (contains(text, "Traceback (most recent call last)")) {
    in_traceback_ = true;
    return in_ignored_ ? std::nullopt : match;
  }
  if (!match && in_traceback_) {
    static const Pattern raised = pattern(R"(^(?:[a-z_]\w*\.)+[A-Z]\w+: )");
    if (raised.found_in(text)) match = Match{.signature = "job-exception", .detail = text, .role = JobRole::crash};
  }
  if (!match) return match;
  in_traceback_ = false;
  // Python carries on after an exception that it ignores, and a warning that quotes an exception ended nothing.
  const bool harmless = std::exchange(in_ignored_, false) || contains(lower(text.substr(0, 200)), "warn");
  return harmless && match->signature == "job-exception" ? std::nullopt : match;
}

// NCCL names a peer by its address.
void JobReader::read_address(const Writer& writer, std::string_view text) {
  static const Pattern own = pattern(R"((?:Bootstrap ?: Using| OOB) [^\s:]+:([0-9a-f.:]+)<)");
  const auto parts = own.capture(text);
  if (parts.empty() || writer.host.empty() || job_->addresses.size() >= max_ranks_placed) return;
  job_->addresses.try_emplace(printable(parts[1], 64), printable(writer.host, 253));
}

JobReader::Writer JobReader::identify(const Labels& labels, const LogLine& prefix, std::string_view text) {
  static const Pattern process = pattern(R"((?:^|[\s\]])(([\w.-]+):\d+):\d+ \[\d+\] |^\[([\w.-]+):\d+\] )");
  static const Pattern task = pattern(R"(^srun: error: ([\w.-]+): tasks? (\d+))");
  static const Pattern own_words = pattern(R"((?i)(?:^|[\[\s|])rank[ :=]{0,2}(\d+)(?:[\]|:,]| +(?:\||step|iter)))");
  Writer writer{labels.host, labels.rank, labels.task, prefix.stamp};
  writer.stamp.uptime.reset();
  if (!writer.stamp.wall) writer.stamp.wall = labels.time;
  if (!writer.stamp.wall) writer.stamp.wall = glog_time(text);
  const std::string_view head = text.substr(0, 200);
  if (const auto parts = process.capture(head); !parts.empty()) {
    writer.host = parts[2].empty() ? parts[3] : parts[2];
    const auto known = rank_of_process_.find(std::string(parts[1]));
    if (!writer.rank && known != rank_of_process_.end()) writer.rank = known->second;
  } else if (const auto ended = task.capture(head); !ended.empty()) {
    writer.host = ended[1];
    writer.task = to_rank(ended[2]);
  }
  if (!writer.rank) writer.rank = file_rank_;
  // After "[PG", the number is the rank within that group. It equals the job's rank only in the default group.
  if (!writer.rank && (!contains(head, "[PG ") || contains(head, "default_pg"))) {
    if (const auto parts = own_words.capture(head); !parts.empty()) writer.rank = to_rank(parts[1]);
  }
  if (writer.rank && !writer.host.empty() && job_->placement.size() < max_ranks_placed) {
    job_->placement.try_emplace(*writer.rank, RankPlace{printable(writer.host, 253)});
  }
  return writer;
}

bool JobReader::read_settings(std::string_view text) {
  static const Pattern version = pattern(R"(NCCL version:? \(?(\d+)[.,] ?(\d+))");
  static const Pattern setting =
      pattern(R"(NCCL_IB_(TIMEOUT|RETRY_CNT)(?: set by environment to |["']?[=:] ?["']?)(\d+))");
  if (const auto parts = setting.capture(text); !parts.empty()) {
    (parts[1] == "TIMEOUT" ? job_->ib_timeout : job_->ib_retries) = to_number<std::uint8_t>(parts[2]);
  }
  const auto parts = version.capture(text);
  if (parts.empty()) return false;
  job_->nccl_version = {to_number<unsigned>(parts[1]).value_or(0), to_number<unsigned>(parts[2]).value_or(0)};
  return true;
}

// Each communicator numbers its ranks from 0, and only the largest is the whole job.
bool JobReader::read_placement(const Writer& writer, std::string_view text) {
  static const Pattern init =
      pattern(R"(([\w.-]+:\d+):\d+ \[\d+\] NCCL INFO .*?\brank (\d+) nranks (\d+) .*busId ([0-9a-f]+))");
  const auto parts = init.capture(text);
  if (parts.empty()) return false;
  const auto rank = to_rank(parts[2]);
  const unsigned size = to_rank(parts[3]).value_or(0);
  if (size > job_->world_size) {
    job_->world_size = size;
    job_->placement.clear();
    rank_of_process_.clear();
  }
  if (!rank || size < job_->world_size || std::max(job_->placement.size(), rank_of_process_.size()) >= max_ranks_placed)
    return true;
  const auto bus = to_number<std::uint64_t>(parts[4], 16).value_or(0);
  job_->placement[*rank] = {printable(writer.host, 253),
                            PciAddress{static_cast<std::uint32_t>(bus >> 20U), static_cast<std::uint8_t>(bus >> 12U),
                                       static_cast<std::uint8_t>(bus >> 4U), static_cast<std::uint8_t>(bus & 7U)}};
  rank_of_process_[printable(parts[1], 300)] = *rank;
  return true;
}

// Reads torchrun's list of failures, which has a few lines for each.
void JobReader::read_launcher_summary(std::string_view text) {
  static const Pattern field = pattern(R"(^(?:host +: (\S+)|rank +: (\d+) \(local_rank))");
  in_root_cause_ = in_root_cause_ || text.starts_with("Root Cause (first");
  const auto parts = field.capture(text);
  if (parts.empty()) return;
  tasks_are_ranks_ = false;
  if (!parts[1].empty()) summary_host_ = printable(parts[1], 253);
  const auto rank = to_rank(parts[2]);
  if (!rank) return;
  if (job_->placement.size() < max_ranks_placed) job_->placement.try_emplace(*rank, RankPlace{summary_host_});
  if (std::exchange(in_root_cause_, false) && !job_->first_to_fail) job_->first_to_fail = rank;
}

void JobReader::read_progress(const Writer& writer, const Line& line) {
  static const Pattern prefix = pattern(R"(\[(?:PG (?:ID \d+ PG GUID )?(\w+)[^\]]*)?Rank (\d+)\])");
  static const Pattern work =
      pattern(R"(WorkNCCL\(SeqNum=(\d+), OpType=(\w+)(?:, NumelIn=(\d+))?.*?Timeout\(ms\)=(\d+))");
  static const Pattern counts = pattern(R"(ast enqueued NCCL work: (-?\d+), last completed NCCL work: (-?\d+))");
  const auto group = prefix.capture(line.text);
  if (group.empty() || !writer.rank || job_->progress.size() >= max_ranks_placed) return;
  const auto waits = work.capture(line.text);
  const auto count = counts.capture(line.text);
  if (waits.empty() && count.empty()) return;
  RankProgress& progress = job_->progress[{printable(group[1], 40), *writer.rank}];
  progress.in_world = to_rank(group[2]) == writer.rank;
  progress.line = line.number;
  if (!waits.empty() && !progress.waits_at) {
    progress.waits_at = to_number<std::int64_t>(waits[1]);
    progress.operation = printable(waits[2], 40);
    progress.size = printable(waits[3], 20);
    job_->collective_timeout = Duration(to_number<std::uint32_t>(waits[4]).value_or(0));
  }
  if (!count.empty()) {
    progress.enqueued = to_number<std::int64_t>(count[1]);
    progress.completed = to_number<std::int64_t>(count[2]);
  }
}

void JobReader::add(const Match& match, const Writer& writer, const Line& line) {
  // A line that accuses a rank says nothing of where that rank is.
  const std::string_view host = match.host.empty() && match.rank.empty() ? writer.host : match.host;
  // Different exceptions are different causes, but one exception's text often differs by rank.
  const std::string_view type =
      match.signature == "job-exception" ? match.detail.substr(0, match.detail.find(':')) : "";
  const std::string key =
      fmt::format("{} {} {:.253} {:.253} {:.80}", match.signature, match.role, host, match.peer, type);
  auto known = event_index_.find(key);
  if (known == event_index_.end()) {
    // Many ranks only wait. Their events must not fill the list and leave no room for the cause.
    const bool victim = match.role == JobRole::peer || match.role == JobRole::waiting;
    if (job_->events.size() >= max_signals_per_input / (victim ? 2 : 1)) {
      findings_->signals_dropped += victim ? 0 : 1;
      return;
    }
    known = event_index_.emplace(key, job_->events.size()).first;
    JobEvent event{Recorder(*catalog_, *findings_, host).make(match, line), match.role, printable(match.peer, 253)};
    event.signal.first = writer.stamp;
    event.signal.count = 0;
    job_->events.push_back(std::move(event));
    tallies_.emplace_back();
  }
  JobEvent& event = job_->events[known->second];
  Tally& tally = tallies_[known->second];
  ++event.signal.count;
  event.signal.last_line = line.number;
  event.signal.last = writer.stamp;
  tally.steps_before = steps_.count();
  if (ranks_held_ >= max_ranks_held) return;
  if (!match.rank.empty()) {
    for (const std::string_view each : split(match.rank, ',')) {
      if (const auto rank = to_rank(trim(each))) ranks_held_ += event.ranks.insert(*rank).second ? 1U : 0U;
    }
  } else if (writer.rank) {
    ranks_held_ += event.ranks.insert(*writer.rank).second ? 1U : 0U;
  } else if (writer.task) {
    ranks_held_ += tally.tasks.insert(*writer.task).second ? 1U : 0U;
  }
}

void JobReader::finish() {
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    JobEvent& event = job_->events[i];
    if (tasks_are_ranks_) event.ranks.merge(tallies_[i].tasks);
    event.survived = steps_.count() >= tallies_[i].steps_before + steps_to_survive;
  }
}

}  // namespace gpumend
