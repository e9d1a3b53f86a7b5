#include "policy/track_record.h"

#include <cmath>
#include <set>

#include "model/hours.h"

namespace gpumend {
namespace {

constexpr std::size_t cases_kept = 100;
constexpr std::size_t tries_trusted = 50;

void retract_cure(Case& each) {
  if (!each.cure) return;
  each.failed.push_back(*each.cure);
  each.relapsed.push_back(*each.cure);
  each.cure.reset();
}

}  // namespace

double wilson_lower_bound(double successes, double tries) {
  constexpr double z = 1.645;
  if (tries == 0) return 0;
  const double spread = z * std::sqrt(successes * (tries - successes) / tries + z * z / 4);
  return std::max(0.0, (successes + z * z / 2 - spread) / (tries + z * z));
}

TrackRecord::TrackRecord(std::vector<Track> tracks) {
  for (Track& track : tracks) {
    const Key key{track.signature, track.model};
    tracks_.emplace(key, std::move(track));
  }
}

Track& TrackRecord::track_for(const Key& key) {
  return tracks_.try_emplace(key, Track{key.first, key.second}).first->second;
}

const Track& TrackRecord::count_fault(const Key& key, bool back_after_ticket) {
  Track& track = track_for(key);
  ++track.seen;
  if (back_after_ticket && track.back_after_ticket < track.tickets) ++track.back_after_ticket;
  return track;
}

const Track& TrackRecord::count_ticket(const Key& key) {
  Track& track = track_for(key);
  if (++track.tickets > cases_kept) {  // so that the distant past fades
    track.tickets /= 2;
    track.back_after_ticket /= 2;
  }
  return track;
}

const Track& TrackRecord::record(const Key& key, std::uint64_t case_id, Action action, bool cured, Duration took) {
  Track& track = track_for(key);
  auto known = std::ranges::find(track.cases, case_id, &Case::id);
  if (known == track.cases.end()) {
    if (track.cases.size() >= cases_kept) track.cases.erase(track.cases.begin());
    known = track.cases.insert(track.cases.end(), Case{case_id});
  }
  retract_cure(*known);
  known->cure = cured ? std::optional(action) : std::nullopt;
  if (!cured) known->failed.push_back(action);

  constexpr double weight_of_the_latest = 0.1;
  if (const auto pace = std::ranges::find(track.paces, action, &Pace::action); pace != track.paces.end()) {
    pace->hours += weight_of_the_latest * (hours(took) - pace->hours);
  } else {
    track.paces.push_back({action, hours(took)});
  }
  return track;
}

const Track* TrackRecord::relapse(const Key& key, std::uint64_t case_id) {
  const auto track = tracks_.find(key);
  if (track == tracks_.end()) return nullptr;
  const auto known = std::ranges::find(track->second.cases, case_id, &Case::id);
  if (known == track->second.cases.end() || !known->cure) return nullptr;
  retract_cure(*known);
  return &track->second;
}

const Track* TrackRecord::find(const Key& key) const {
  const auto found = tracks_.find(key);
  return found == tracks_.end() ? nullptr : &found->second;
}

Trust TrackRecord::trust(const std::string& signature, Action action, const Policy::Earned& rule) const {
  std::vector<std::pair<std::uint64_t, bool>> tries;
  for (auto at = tracks_.lower_bound({signature, ""}); at != tracks_.end() && at->first.first == signature; ++at) {
    for (const Case& each : at->second.cases) {
      if (each.cure == action || std::ranges::count(each.failed, action) > 0)
        tries.emplace_back(each.id, each.cure == action);
    }
  }
  std::ranges::sort(tries, std::greater());
  tries.resize(std::min(tries.size(), tries_trusted));

  Trust trust{signature, action};
  for (const auto& [id, cured] : tries) ++(cured ? trust.successes : trust.failures);
  trust.lower_bound = wilson_lower_bound(static_cast<double>(trust.successes), static_cast<double>(tries.size()));
  // A long good record must not carry a repair that has just stopped working.
  const bool failing = tries.size() >= 2 && !tries[0].second && !tries[1].second;
  trust.earned = trust.successes > 0 && trust.lower_bound * 100 >= rule.threshold && !failing;
  return trust;
}

std::vector<Trust> TrackRecord::all_trust(const Policy::Earned& rule) const {
  std::set<std::pair<std::string, Action>> pairs;
  for (const auto& [key, track] : tracks_) {
    for (const Pace& pace : track.paces) pairs.emplace(key.first, pace.action);
  }
  std::vector<Trust> all;
  all.reserve(pairs.size());
  for (const auto& [signature, action] : pairs) all.push_back(trust(signature, action, rule));
  return all;
}

}  // namespace gpumend
