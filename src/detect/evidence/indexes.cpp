#include "detect/evidence/indexes.h"

#include <algorithm>
#include <span>

namespace gpumend {
namespace {

// Up to this size, a linear search is as quick as a look-up.
constexpr std::size_t few_enough_to_search = 32;
// More parts than this share a name or an address only if a file mixes several hosts without naming them.
constexpr std::size_t most_namesakes = 256;

template <class... T>
std::size_t hash_of_all(const T&... each) {
  std::size_t hash = 0;
  ((hash = (hash ^ std::hash<T>()(each)) * 0x9e3779b97f4a7c15U + (hash >> 29U)), ...);
  return hash;
}

std::size_t hash_of_address(const PciAddress& pci) {
  return hash_of_all(pci.domain, pci.bus, pci.device, pci.function);
}

// Hashes every member that `same_kind` compares.
std::size_t hash_of_kind(const Signal& signal) {
  const Component& part = signal.component;
  return hash_of_all(signal.signature, signal.host, signal.xid, signal.sxid, signal.link, signal.earlier_boot,
                     part.kind, part.pci ? hash_of_address(*part.pci) : hash_of_all(part.name));
}

// Two parts for which `may_be_same` holds have one of these in common.
std::vector<std::size_t> hashes_of_names(const std::string& host, const Component& part) {
  const std::size_t whose = hash_of_all(host, part.kind);
  std::vector<std::size_t> hashes;
  if (part.pci) hashes.push_back(hash_of_all(whose, 'p', hash_of_address(*part.pci)));
  if (!part.name.empty()) hashes.push_back(hash_of_all(whose, 'n', part.name));
  if (!part.uuid.empty()) hashes.push_back(hash_of_all(whose, 'u', part.uuid));
  if (hashes.empty()) hashes.push_back(whose);
  return hashes;
}

}  // namespace

void count_into(Signal& known, const Signal& later) {
  std::vector<Signal> one{std::move(known)};
  fold(one, later);
  known = std::move(one.front());
}

std::size_t SignalIndex::find(const std::vector<Signal>& signals, const Signal& wanted) {
  if (signals.size() < indexed_) *this = {};
  if (signals.size() <= few_enough_to_search) {
    const auto found = std::ranges::find_if(signals, [&](const Signal& each) { return same_kind(each, wanted); });
    return static_cast<std::size_t>(found - signals.begin());
  }
  for (; indexed_ < signals.size(); ++indexed_) places_.emplace(hash_of_kind(signals[indexed_]), indexed_);
  for (auto [each, end] = places_.equal_range(hash_of_kind(wanted)); each != end; ++each) {
    if (same_kind(signals[each->second], wanted)) return each->second;
  }
  return signals.size();
}

void SignalIndex::fold(std::vector<Signal>& signals, const Signal& later) {
  const std::size_t place = find(signals, later);
  if (place == signals.size()) return signals.push_back(later);
  count_into(signals[place], later);
}

void SignalIndex::forget(const std::vector<Signal>& signals, std::size_t place) {
  if (place >= indexed_) return;
  const auto [first, end] = places_.equal_range(hash_of_kind(signals[place]));
  const auto found = std::find_if(first, end, [&](const auto& each) { return each.second == place; });
  if (found != end) places_.erase(found);
}

void SignalIndex::remember(const std::vector<Signal>& signals, std::size_t place) {
  if (place < indexed_) places_.emplace(hash_of_kind(signals[place]), place);
}

void ReadingIndex::remember(const Reading& reading, std::size_t place) {
  for (const std::size_t hash : hashes_of_names(reading.host, reading.part)) {
    std::vector<std::size_t>& places = places_[hash];
    if (std::ranges::count(places, place) > 0) continue;
    if (places.size() >= most_namesakes) places.erase(places.begin());
    places.push_back(place);
  }
}

std::size_t ReadingIndex::find(const std::vector<Reading>& readings, const std::string& host, const Component& part,
                               Prefer prefer) {
  if (readings.size() < indexed_) *this = {};
  std::size_t best = readings.size();
  const auto consider = [&](std::size_t place) {
    const bool better = best == readings.size() || (prefer == Prefer::first ? place < best : place > best);
    if (better && readings[place].host == host && may_be_same(readings[place].part, part)) best = place;
  };
  if (readings.size() <= few_enough_to_search) {
    for (std::size_t place = 0; place < readings.size(); ++place) consider(place);
    return best;
  }
  for (; indexed_ < readings.size(); ++indexed_) remember(readings[indexed_], indexed_);
  for (const std::size_t hash : hashes_of_names(host, part)) {
    if (const auto found = places_.find(hash); found != places_.end()) std::ranges::for_each(found->second, consider);
  }
  return best;
}

void ReadingIndex::update(std::vector<Reading>& readings, std::size_t place, const Reading& later) {
  readings[place].update(later);
  if (place < indexed_) remember(readings[place], place);
}

}  // namespace gpumend
