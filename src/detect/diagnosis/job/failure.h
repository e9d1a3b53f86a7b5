#pragma once

#include "detect/diagnosis/job/job.h"

namespace gpumend {

// Why a job failed, from its own files alone.
class JobFailure {
 public:
  JobFailure(const Catalog& catalog, const JobEvidence& job);

  [[nodiscard]] bool happened() const { return !events_.empty() || hang_; }
  // The ranks' reports of faulty hardware, one for each kind: those that the job trained on after, or the others.
  [[nodiscard]] std::vector<JobCause> hardware_reports(bool survived) const;
  // The best of the other explanations, in the order that docs/jobs.md gives.
  [[nodiscard]] std::optional<JobCause> explanation() const;

  // Whether something on a node came at the start of the stall. None if the clocks cannot tell.
  [[nodiscard]] std::optional<bool> coincides(const Stamp& first, const Stamp& last) const;
  // The lines of the ranks that only waited.
  [[nodiscard]] std::vector<Signal> victims_lines() const;
  [[nodiscard]] std::set<unsigned> victims() const;
  [[nodiscard]] bool lost_connections() const { return !with("job-path-lost").empty(); }

  // What is no part of any failure.
  std::vector<Signal> ignored;

 private:
  using Events = std::vector<const JobEvent*>;
  [[nodiscard]] Events with(std::string_view signature) const;
  void index(const JobEvent& event);
  [[nodiscard]] bool is_fallout(const JobEvent& crash) const;
  [[nodiscard]] std::optional<JobCause> first_error() const;
  [[nodiscard]] std::optional<JobCause> lost_peer(std::string_view signature) const;
  [[nodiscard]] JobCause gather(const Events& events) const;

  const Catalog* catalog_;
  const JobEvidence* job_;
  Events events_;
  Events waiters_;
  Events survived_;
  // So that no question about one event or fault takes a pass over all events.
  std::map<Time, const JobEvent*> waits_by_time_;  // by `without_year`
  std::map<Time, const JobEvent*> others_by_time_;
  std::map<std::string, const JobEvent*> first_wait_in_file_;
  std::map<unsigned, Events> peers_by_rank_;
  std::optional<JobCause> hang_;
};

}  // namespace gpumend
