#pragma once

#include "detect/diagnosis/job/job.h"

namespace gpumend {

// Works out why a job failed, using only the job's own files.
class JobFailure {
 public:
  JobFailure(const Catalog& catalog, const JobEvidence& job);

  [[nodiscard]] bool happened() const { return !events_.empty() || hang_; }
  // The ranks' reports of faulty hardware, one for each signature. `survived` chooses the reports after which the job
  // went on training, or all the others.
  [[nodiscard]] std::vector<JobCause> hardware_reports(bool survived) const;
  // The best explanation other than those reports, by the order in docs/jobs.md.
  [[nodiscard]] std::optional<JobCause> explanation() const;

  // Whether an event on a node happened when the job stalled. Returns nothing if the clocks cannot tell.
  [[nodiscard]] std::optional<bool> coincides(const Stamp& first, const Stamp& last) const;
  // The lines of the ranks that only waited.
  [[nodiscard]] std::vector<Signal> victims_lines() const;
  [[nodiscard]] std::set<unsigned> victims() const;
  [[nodiscard]] bool lost_connections() const { return !with("job-path-lost").empty(); }

  // The job's signals that played no part in a failure.
  std::vector<Signal> ignored;

 private:
  using Events = std::vector<const JobEvent*>;
  [[nodiscard]] Events with(std::string_view signature) const;
  void index(const JobEvent& event);
  [[nodiscard]] bool follows_another_failure(const JobEvent& crash) const;
  [[nodiscard]] std::optional<JobCause> first_error() const;
  [[nodiscard]] std::optional<JobCause> lost_peer(std::string_view signature) const;
  [[nodiscard]] JobCause gather(const Events& events) const;

  const Catalog* catalog_;
  const JobEvidence* job_;
  Events events_;
  Events waiters_;
  Events survived_;
  // These indexes spare each query a pass over all events.
  std::map<Time, const JobEvent*> waits_by_time_;  // by `without_year`
  std::map<Time, const JobEvent*> others_by_time_;
  std::map<std::string, const JobEvent*> first_wait_in_file_;
  std::map<unsigned, Events> peers_by_rank_;
  std::optional<JobCause> hang_;
};

}  // namespace gpumend
