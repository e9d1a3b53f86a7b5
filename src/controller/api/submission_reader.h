#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "bundle/unpack.h"
#include "detect/diagnosis/assessment.h"
#include "platform/workers.h"

namespace gpumend {

// Reads submitted evidence away from the controller's thread, so that a long log delays no repair.
//
// Large submissions must not hold up small ones, even where all users share the job token. So each range of sizes
// has a lane with its own thread and queue. A packed submission shows its size only as it is read, and starts again
// in the next lane when it outgrows one. Within a lane, submitters take turns.
class SubmissionReader {
 public:
  struct Submission {
    std::string submitter;
    std::string body;
    // One of these is called, once, on any thread.
    std::function<void(std::shared_ptr<const Assessment>)> done;  // with null if it could not be judged
    std::function<void()> turn_away;                              // too many of its size are waiting
  };

  explicit SubmissionReader(const Catalog& catalog) : catalog_(&catalog) {}

  void read(Submission submission);

 private:
  struct Lane {
    UnpackLimits limits;
    std::size_t most_waiting = 0;
    std::map<std::string, std::deque<Submission>> waiting;  // by submitter
    std::string last_served;
  };
  static constexpr std::size_t lane_count = 4;

  void enqueue(std::size_t lane, Submission submission);
  [[nodiscard]] Submission take_next(Lane& lane);
  void read_next(std::size_t lane, const std::stop_token& stop);

  const Catalog* catalog_;
  std::mutex mutex_;
  std::array<Lane, lane_count> lanes_{{{{.files = 64, .allowance = 256U << 10U, .ratio = 0}, 64},
                                       {{.files = 1000, .allowance = 4U << 20U, .ratio = 0}, 64},
                                       {{.files = 20'000, .allowance = 64U << 20U, .ratio = 0}, 32},
                                       {{.files = 20'000, .allowance = 512U << 20U, .ratio = 0}, 32}}};
  // A lane hands work on to the next, so it must stop before that one does: these are in the reverse order.
  std::array<Workers, lane_count> workers_{Workers(1), Workers(1), Workers(1), Workers(1)};
};

}  // namespace gpumend
