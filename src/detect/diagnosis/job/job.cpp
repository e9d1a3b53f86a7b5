#include "detect/diagnosis/job/job.h"

#include <algorithm>

#include "detect/diagnosis/nodes.h"
#include "detect/evidence/log_line.h"

namespace gpumend {
namespace {

template <class T>
void take_if_set(std::optional<T>& to, const std::optional<T>& from) {
  if (!to) to = from;
}

}  // namespace

JobEvidence::JobEvidence(std::span<const Findings> inputs, std::span<const std::string> input_hosts) {
  for (const Findings& input : inputs) log.world_size = std::max(log.world_size, input.job.world_size);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const JobLog& job = inputs[i].job;
    for (JobEvent event : job.events) {
      if (event.signal.host.empty()) event.signal.host = input_hosts[i];
      log.events.push_back(std::move(event));
    }
    // A file that saw only a smaller communicator numbers its ranks within that one, so its placement is not used.
    if (job.world_size == 0 || job.world_size == log.world_size) {
      for (const auto& [rank, place] : job.placement) {
        if (!log.placement[rank].pci) log.placement[rank] = place;
      }
    }
    for (const auto& [key, each] : job.progress) progress[key.first][key.second] = {&inputs[i].file, &each};
    for (const FlightDump& each : job.dumps) dumps[each.rank] = {&inputs[i].file, &each};
    for (const auto& [rank, each] : job.steps) series.push_back({{&inputs[i].file, &each}, rank});
    log.addresses.insert(job.addresses.begin(), job.addresses.end());
    take_if_set(log.first_to_fail, job.first_to_fail);
    take_if_set(log.collective_timeout, job.collective_timeout);
    take_if_set(log.nccl_version, job.nccl_version);
    take_if_set(log.ib_timeout, job.ib_timeout);
    take_if_set(log.ib_retries, job.ib_retries);
  }
  for (JobEvent& event : log.events) {
    if (const auto owner = log.addresses.find(event.peer); owner != log.addresses.end()) event.peer = owner->second;
    if (event.signal.host.empty()) continue;
    for (const unsigned rank : event.ranks) log.placement.try_emplace(rank, RankPlace{event.signal.host});
  }
  for (const auto& [rank, place] : log.placement) {
    if (!place.host.empty()) ranks_by_host[short_host(place.host)].push_back(rank);
  }
}

std::vector<std::string> JobEvidence::hosts_of(const std::set<unsigned>& ranks) const {
  std::set<std::string> hosts;
  for (const unsigned rank : ranks) {
    const auto place = log.placement.find(rank);
    if (place != log.placement.end() && !place->second.host.empty()) hosts.insert(place->second.host);
  }
  return {hosts.begin(), hosts.end()};
}

std::set<unsigned> JobEvidence::ranks_on(const std::string& host, const Component& part) const {
  const auto found = ranks_by_host.find(short_host(host));
  if (found == ranks_by_host.end()) return {};
  for (const unsigned rank : found->second) {
    if (part.kind == ComponentKind::gpu && part.pci && log.placement.at(rank).pci == part.pci) return {rank};
  }
  return {found->second.begin(), found->second.end()};
}

RetryWindow nccl_retry_window(const JobLog& log) {
  const unsigned retries = std::min(log.ib_retries.value_or(7), 7U);
  const auto total = [&](unsigned exponent) {
    if (exponent == 0 || exponent >= 32) return std::chrono::microseconds::max();
    return std::chrono::microseconds((std::int64_t{4096} << exponent) * retries / 1000);
  };
  const auto seconds = [&](unsigned exponent) {
    return total(exponent) == std::chrono::microseconds::max()
               ? "ever"
               : fmt::format("{:.3g} s", std::chrono::duration<double>(total(exponent)).count());
  };
  if (log.ib_timeout) {
    const unsigned set = *log.ib_timeout;
    return {total(set), total(set), fmt::format("with NCCL_IB_TIMEOUT={}, NCCL retries for {}", set, seconds(set))};
  }
  if (!log.nccl_version) {
    return {total(14), total(20),
            fmt::format("by default NCCL retries for {} up to 2.13, {} up to 2.22, and {} since", seconds(14),
                        seconds(18), seconds(20))};
  }
  const auto version = *log.nccl_version;
  const unsigned middle = version < std::pair(2U, 14U) ? 14 : 18;
  const unsigned usual = version < std::pair(2U, 23U) ? middle : 20;
  return {total(usual), total(usual),
          fmt::format("NCCL {}.{} retries for {} by default (NCCL_IB_TIMEOUT={})", version.first, version.second,
                      seconds(usual), usual)};
}

Time without_year(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  return std::chrono::sys_days(std::chrono::year(placeholder_year) / date.month() / date.day()) + (time - day);
}

std::optional<Duration> time_between(const Stamp& from, const Stamp& to) {
  if (!from.wall || !to.wall) return std::nullopt;
  constexpr Duration year = 24h * 366;
  const Duration gap = without_year(*to.wall) - without_year(*from.wall);
  if (std::chrono::abs(gap) < year / 2) return gap;
  return gap > 0s ? gap - year : gap + year;
}

bool began_before(const Signal& a, const Signal& b) {
  const auto gap = time_between(a.first, b.first);
  return gap && *gap != 0s ? *gap > 0s : a.file == b.file && a.line < b.line;
}

}  // namespace gpumend
