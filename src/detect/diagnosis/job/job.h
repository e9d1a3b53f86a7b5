#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "model/diagnosis.h"

// The types that the files of the post-mortem share. Nothing outside this folder uses them.
namespace gpumend {

// The files of one job, put together.
struct JobEvidence {
  template <class T>
  struct From {
    const std::string* file;
    const T* what;
  };
  struct Series : From<StepTimes> {
    std::optional<unsigned> rank;
  };

  JobEvidence(std::span<const Findings> inputs, std::span<const std::string> input_hosts);

  [[nodiscard]] std::vector<std::string> hosts_of(const std::set<unsigned>& ranks) const;
  // The ranks on a host. If the rank that used `part` is known, only that one is returned.
  [[nodiscard]] std::set<unsigned> ranks_on(const std::string& host, const Component& part = {}) const;

  JobLog log;  // with the events, the placement and the settings
  std::map<std::string, std::map<unsigned, From<RankProgress>>> progress;  // by group and rank
  std::map<unsigned, From<FlightDump>> dumps;
  std::vector<Series> series;
  std::map<std::string, std::vector<unsigned>> ranks_by_host;  // by `short_host`
};

// A conclusion about a job, before it becomes a diagnosis.
struct JobCause {
  std::string signature;
  std::vector<Signal> evidence;
  std::string detail;
  std::set<unsigned> ranks;
  std::vector<std::string> hosts;
  std::set<unsigned> waiting;
};

// Reads the flight recorders, or else the lines of the ranks' watchdogs. Returns nothing if no rank is known to wait.
[[nodiscard]] std::optional<JobCause> find_hang(const JobEvidence& job);
[[nodiscard]] std::optional<JobCause> find_slowdown(const JobEvidence& job);

// How long NCCL retries before it gives a connection up.
struct RetryWindow {
  std::chrono::microseconds least{};  // these differ if the version is not known
  std::chrono::microseconds most{};
  std::string text;
};
[[nodiscard]] RetryWindow nccl_retry_window(const JobLog& log);

// Ignores the years, since job logs often have none.
[[nodiscard]] std::optional<Duration> time_between(const Stamp& from, const Stamp& to);

// The same day and time in `placeholder_year`.
[[nodiscard]] Time without_year(Time time);

// Whether `a` is known to have begun first.
[[nodiscard]] bool began_before(const Signal& a, const Signal& b);

}  // namespace gpumend
