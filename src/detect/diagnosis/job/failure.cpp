#include "detect/diagnosis/job/failure.h"

#include <algorithm>

#include "detect/diagnosis/nodes.h"

namespace gpumend {
namespace {

// A rank may run on for a while with work that it had queued, and clocks differ a little.
constexpr Duration before_stall = 5min;
constexpr Duration after_report = 1min;
constexpr Duration usual_timeout = 10min;
// Only the first connections that a rank lost are kept. They are enough to tell whether it crashed afterwards.
constexpr std::size_t peers_kept = 64;

// Finds the first event at or after that time of the year, wrapping round to January. Returns null if there are no
// events.
const JobEvent* first_from(const std::map<Time, const JobEvent*>& events, Time time) {
  const auto found = events.lower_bound(without_year(time));
  if (events.empty()) return nullptr;
  return (found == events.end() ? events.begin() : found)->second;
}

bool overlap(const std::set<unsigned>& a, const std::set<unsigned>& b) {
  return std::ranges::any_of(a, [&](unsigned each) { return b.contains(each); });
}

const JobEvent* earliest(const std::vector<const JobEvent*>& events) {
  const JobEvent* first = nullptr;
  for (const JobEvent* each : events) {
    if (first == nullptr || began_before(each->signal, first->signal)) first = each;
  }
  return first;
}

}  // namespace

JobFailure::JobFailure(const Catalog& catalog, const JobEvidence& job)
    : catalog_(&catalog), job_(&job), hang_(find_hang(job)) {
  Events endings;
  for (const JobEvent& each : job.log.events) {
    if (!each.survived && (each.signal.signature == "job-cancelled" || each.signal.signature == "job-time-limit"))
      endings.push_back(&each);
  }
  const JobEvent* end = earliest(endings);
  for (const JobEvent& event : job.log.events) {
    const Verdict verdict = catalog.verdict_of(event.signal);
    const bool hardware = verdict >= Verdict::degraded && event.role != JobRole::peer;
    // A cancellation cannot cause a time limit, so a time limit counts even if it comes after one.
    const bool timed_out_anyway =
        end != nullptr && end->signal.signature == "job-cancelled" && event.signal.signature == "job-time-limit";
    if (verdict == Verdict::healthy) {
      ignored.push_back(event.signal);
    } else if (event.survived && hardware) {
      survived_.push_back(&event);
    } else if (event.survived) {
      ignored.push_back(event.signal);
      ignored.back().signature = "job-error-survived";
    } else if (end == nullptr || hardware || timed_out_anyway || event.role == JobRole::cause ||
               !began_before(end->signal, event.signal)) {
      // The events that are left out only show processes dying after the scheduler had ended their job.
      events_.push_back(&event);
      index(event);
      if (event.role == JobRole::waiting || event.role == JobRole::peer) waiters_.push_back(&event);
    }
  }
  if (job.dumps.empty() && waiters_.empty()) hang_.reset();
}

void JobFailure::index(const JobEvent& event) {
  const bool waits = event.role == JobRole::waiting;
  if (const auto time = event.signal.first.wall)
    (waits ? waits_by_time_ : others_by_time_).try_emplace(without_year(*time), &event);
  if (waits) first_wait_in_file_.try_emplace(event.signal.file, &event);
  if (event.role != JobRole::peer) return;
  for (const unsigned rank : event.ranks) {
    Events& peers = peers_by_rank_[rank];
    if (peers.size() < peers_kept) peers.push_back(&event);
  }
}

JobFailure::Events JobFailure::with(std::string_view signature) const {
  Events found;
  std::ranges::copy_if(events_, std::back_inserter(found),
                       [&](const JobEvent* each) { return each->signal.signature == signature; });
  return found;
}

JobCause JobFailure::gather(const Events& events) const {
  const JobEvent* first = earliest(events);
  JobCause cause{.signature = first->signal.signature, .evidence = {first->signal}, .detail = first->signal.detail};
  std::set<std::string> hosts;
  for (const JobEvent* each : events) {
    if (each != first) cause.evidence.push_back(each->signal);
    cause.ranks.insert(each->ranks.begin(), each->ranks.end());
    if (!each->signal.host.empty()) hosts.insert(each->signal.host);
  }
  cause.hosts.assign(hosts.begin(), hosts.end());
  return cause;
}

std::vector<JobCause> JobFailure::hardware_reports(bool survived) const {
  std::map<std::string, Events> kinds;
  for (const JobEvent* each : survived ? survived_ : events_) {
    if (each->role != JobRole::peer && catalog_->verdict_of(each->signal) >= Verdict::degraded)
      kinds[each->signal.signature].push_back(each);
  }
  std::vector<JobCause> reports;
  for (const auto& [signature, events] : kinds) {
    reports.push_back(gather(events));
    if (began_before(reports.back().evidence.front(), reports.front().evidence.front()))
      std::swap(reports.front(), reports.back());
  }
  return reports;
}

// Whether the crash is only a result of an earlier failure. A watchdog fires minutes after the cause, but a lost
// connection is noticed at once, and may be printed before its cause.
bool JobFailure::follows_another_failure(const JobEvent& crash) const {
  const auto came_first = [&](const JobEvent* other) {
    return other != nullptr && began_before(other->signal, crash.signal);
  };
  const auto beside = first_wait_in_file_.find(crash.signal.file);
  if (beside != first_wait_in_file_.end() && came_first(beside->second)) return true;
  if (const auto time = crash.signal.first.wall; time && came_first(first_from(waits_by_time_, *time - (24h * 180))))
    return true;
  const auto peers = crash.ranks.empty() ? peers_by_rank_.end() : peers_by_rank_.find(*crash.ranks.begin());
  return peers != peers_by_rank_.end() && std::ranges::any_of(peers->second, [&](const JobEvent* peer) {
           return std::ranges::includes(peer->ranks, crash.ranks) && came_first(peer);
         });
}

std::optional<JobCause> JobFailure::first_error() const {
  Events causes;
  Events crashes;
  for (const JobEvent* each : events_) {
    if (catalog_->verdict_of(each->signal) >= Verdict::degraded) continue;
    if (each->role == JobRole::cause) causes.push_back(each);
    if (each->role == JobRole::crash && !follows_another_failure(*each)) crashes.push_back(each);
  }
  const JobEvent* cause = earliest(causes);
  const JobEvent* crash = earliest(crashes);
  if (const auto rank = job_->log.first_to_fail) {
    const auto own = std::ranges::find_if(crashes, [&](const JobEvent* each) { return each->ranks.contains(*rank); });
    if (own != crashes.end()) crash = *own;
  }
  // One failure often prints a vague line and then a precise one. So a crash is preferred to a named cause only if it
  // came earlier and on another rank.
  const bool crash_first = crash != nullptr && (cause == nullptr || (!crash->ranks.empty() && !cause->ranks.empty() &&
                                                                     !overlap(crash->ranks, cause->ranks) &&
                                                                     began_before(crash->signal, cause->signal)));
  const JobEvent* first = crash_first ? crash : cause;
  if (first == nullptr) return std::nullopt;
  const auto type = [](const JobEvent* each) { return each->signal.detail.substr(0, each->signal.detail.find(':')); };
  Events alike = crash_first ? crashes : causes;
  std::erase_if(alike, [&](const JobEvent* each) {
    return each->signal.signature != first->signal.signature || (crash_first && type(each) != type(first));
  });
  JobCause found = gather(alike);
  if (found.ranks.empty() && job_->log.first_to_fail) found.ranks = {*job_->log.first_to_fail};
  if (found.ranks.empty() && hang_) found.ranks = hang_->ranks;
  return found;
}

std::optional<JobCause> JobFailure::lost_peer(std::string_view signature) const {
  const Events events = with(signature);
  if (events.empty()) return std::nullopt;
  JobCause cause = gather(events);
  cause.ranks.clear();
  std::map<std::string, std::set<std::string>> partners;  // of each host, in failed connections
  std::set<std::string> named_as_peer;
  std::map<std::string, std::string> spelling;
  for (const JobEvent* each : events) {
    if (each->peer.empty()) continue;
    const std::string peer = short_host(each->peer);
    const std::string host = short_host(each->signal.host);
    spelling.insert({{peer, each->peer}, {host, each->signal.host}});
    named_as_peer.insert(peer);
    partners[peer].insert(host);
    if (!host.empty()) partners[host].insert(peer);
  }
  cause.hosts.clear();
  if (partners.empty()) return cause;
  const auto& [hub, others] =
      *std::ranges::max_element(partners, {}, [](const auto& each) { return each.second.size(); });
  const bool unrivalled = std::ranges::count_if(partners, [&, most = others.size()](const auto& each) {
                            return each.second.size() == most;
                          }) == 1;
  if (signature == "job-peer-lost") {
    // Failures spread. The host that failed first is the one that others name as lost and that reported no loss itself.
    for (const JobEvent* each : events) named_as_peer.erase(short_host(each->signal.host));
    for (const std::string& each : named_as_peer) cause.hosts.push_back(spelling[each]);
  } else if (unrivalled && others.size() > 1) {
    cause.hosts = {spelling[hub]};
    cause.detail = fmt::format("{} is one end of the failed connections of {} hosts", spelling[hub], others.size());
  } else {
    for (const auto& [host, unused] : partners) cause.hosts.push_back(spelling[host]);
    if (cause.hosts.size() > 1) cause.detail = "the logs cannot tell the ends from the path between them";
  }
  if (cause.hosts.size() == 1) cause.ranks = job_->ranks_on(cause.hosts.front());
  return cause;
}

std::optional<JobCause> JobFailure::explanation() const {
  if (auto error = first_error()) return error;
  if (hang_ && hang_->signature == "job-collectives-differ") return hang_;
  if (auto path = lost_peer("job-path-lost")) return path;
  if (hang_ && !hang_->ranks.empty()) return hang_;
  const JobEvent* first = earliest(waiters_);
  if (first != nullptr && first->role == JobRole::peer) return lost_peer("job-peer-lost");
  if (first != nullptr || hang_) return hang_.value_or(JobCause{.signature = "job-timeout"});
  for (const std::string_view signature : {"job-time-limit", "job-failed"}) {
    if (const Events events = with(signature); !events.empty()) {
      JobCause cause = gather(events);
      cause.ranks.clear();
      cause.hosts.clear();
      if (job_->log.first_to_fail) cause.ranks = {*job_->log.first_to_fail};
      return cause;
    }
  }
  return std::nullopt;
}

std::optional<bool> JobFailure::coincides(const Stamp& first, const Stamp& last) const {
  std::optional<bool> answer;
  if (!first.wall) return answer;
  for (const auto* events : {&waits_by_time_, &others_by_time_}) {
    const JobEvent* event = first_from(*events, *first.wall - after_report);
    if (event == nullptr) continue;
    const auto since_first = time_between(first, event->signal.first);
    const auto since_last = time_between(last, event->signal.first);
    if (!since_first || !since_last) continue;
    const Duration waited = event->role == JobRole::waiting ? job_->log.collective_timeout.value_or(usual_timeout) : 0s;
    if (*since_first >= -after_report && *since_last <= waited + before_stall) return true;
    answer = false;
  }
  return answer;
}

std::vector<Signal> JobFailure::victims_lines() const {
  std::vector<Signal> lines;
  lines.reserve(waiters_.size());
  for (const JobEvent* each : waiters_) lines.push_back(each->signal);
  return lines;
}

std::set<unsigned> JobFailure::victims() const {
  std::set<unsigned> ranks = hang_ ? hang_->waiting : std::set<unsigned>();
  for (const JobEvent* each : waiters_) ranks.insert(each->ranks.begin(), each->ranks.end());
  return ranks;
}

}  // namespace gpumend
