#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/rule.h"
#include "model/signal.h"

// What a job's own files say. Users write these files, so they are not trusted as the kernel's log is.
namespace gpumend {

// All the lines of one kind from one host.
struct JobEvent {
  Signal signal;
  JobRole role = JobRole::cause;
  std::string peer;
  std::set<unsigned> ranks;
  bool survived = false;  // training steps follow the last of them
};

// Where a rank says that it is, in one process group.
struct RankProgress {
  std::optional<std::int64_t> enqueued;
  std::optional<std::int64_t> completed;
  std::optional<std::int64_t> waits_at;
  std::string operation;
  std::string size;
  bool in_world = true;  // its rank in the group is its rank in the job
  std::uint64_t line = 0;
};

// A rank's step times. They are thinned evenly, so that a long run takes no more memory than a short one.
struct StepTimes {
  struct Sample {
    float time = 0;  // in the log's own unit
    std::uint32_t line = 0;
  };
  std::vector<Sample> samples;
  std::uint64_t seen = 0;
  std::uint64_t stride = 1;
  std::string batch;  // times are comparable only at one batch size
};

struct RankPlace {
  std::string host;
  std::optional<PciAddress> pci;
};

// One rank's flight recorder.
struct FlightDump {
  struct Group {
    std::int64_t last_enqueued = -1;
    std::optional<std::int64_t> first_pending;
    std::string operation;  // of the first pending
    std::string sizes;
  };
  unsigned rank = 0;
  std::map<std::string, Group> groups;
  // The ranks of each group in which this rank waits, as ranges.
  std::map<std::string, std::vector<std::pair<unsigned, unsigned>>> members;
  bool waits_point_to_point = false;
};

struct JobLog {
  std::vector<JobEvent> events;
  std::map<std::pair<std::string, unsigned>, RankProgress> progress;  // by group and rank
  std::map<std::optional<unsigned>, StepTimes> steps;                 // by rank
  std::map<unsigned, RankPlace> placement;
  std::map<std::string, std::string> addresses;  // the host of each
  std::vector<FlightDump> dumps;
  unsigned world_size = 0;
  std::optional<unsigned> first_to_fail;  // as torchrun saw it
  std::optional<Duration> collective_timeout;
  std::optional<std::pair<unsigned, unsigned>> nccl_version;
  std::optional<unsigned> ib_timeout;
  std::optional<unsigned> ib_retries;
};

}  // namespace gpumend
