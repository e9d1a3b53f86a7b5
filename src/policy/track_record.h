#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/action.h"
#include "policy/policy.h"

namespace gpumend {

// One fault, from its first repair to its cure or its last rung.
struct Case {
  std::uint64_t id = 0;
  std::vector<Action> failed;
  std::optional<Action> cure;
  std::vector<Action> relapsed;  // of the rungs that failed, those that had passed validation

  bool operator==(const Case&) const = default;
};

// The mean time that an action takes, not counting validation.
struct Pace {
  Action action = Action::none;
  double hours = 0;

  bool operator==(const Pace&) const = default;
};

// What repairs have done for one signature on one hardware model.
struct Track {
  std::string signature;
  std::string model;
  std::uint64_t seen = 0;   // faults, whatever was done about them
  std::vector<Case> cases;  // the latest, oldest first
  std::vector<Pace> paces;
  std::uint64_t tickets = 0;  // whose work passed validation
  std::uint64_t back_after_ticket = 0;

  bool operator==(const Track&) const = default;
};

struct Trust {
  std::string signature;
  Action action = Action::none;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
  double lower_bound = 0;  // on its rate of success, with 95% confidence
  bool earned = false;
};

// Wilson's score interval, one-sided at 95%.
[[nodiscard]] double wilson_lower_bound(double successes, double tries);

class TrackRecord {
 public:
  using Key = std::pair<std::string, std::string>;  // signature and model

  TrackRecord() = default;
  explicit TrackRecord(std::vector<Track> tracks);

  // Each of these returns the updated track, so that it can be stored.
  const Track& count_fault(const Key& key, bool back_after_ticket);
  const Track& count_ticket(const Key& key);
  const Track& record(const Key& key, std::uint64_t case_id, Action action, bool cured, Duration took);
  // The fault came back, so the action that seemed to cure it did not. Returns null if nothing changed.
  const Track* relapse(const Key& key, std::uint64_t case_id);

  [[nodiscard]] const Track* find(const Key& key) const;
  [[nodiscard]] const std::map<Key, Track>& tracks() const { return tracks_; }
  // This adds up the tracks of every hardware model.
  [[nodiscard]] Trust trust(const std::string& signature, Action action, const Policy::Earned& rule) const;
  [[nodiscard]] std::vector<Trust> all_trust(const Policy::Earned& rule) const;

 private:
  Track& track_for(const Key& key);

  std::map<Key, Track> tracks_;
};

}  // namespace gpumend
