#include "detect/evidence/signal_table.h"

#include <utility>

namespace gpumend {

SignalTable::Seriousness SignalTable::seriousness_of(const Signal& signal) const {
  return {!signal.earlier_boot, catalog_->verdict_of(signal)};
}

std::size_t SignalTable::find(const Signal& wanted) {
  const std::size_t place = index_.find(signals_, wanted);
  return place < signals_.size() ? place : none;
}

std::size_t SignalTable::add(Signal signal) {
  const Seriousness gravity = seriousness_of(signal);
  if (full()) {
    const auto [least, place] = *by_seriousness_.begin();
    if (least >= gravity) return none;
    remove(place);
  }
  std::size_t place = signals_.size();
  if (free_.empty()) {
    signals_.emplace_back();
  } else {
    place = free_.back();
    free_.pop_back();
    index_.forget(signals_, place);
  }
  if (!signal.earlier_boot) current_[signal.host].insert(place);
  by_seriousness_.emplace(gravity, place);
  signals_[place] = std::move(signal);
  index_.remember(signals_, place);
  return place;
}

Signal SignalTable::remove(std::size_t place) {
  index_.forget(signals_, place);
  Signal signal = std::exchange(signals_[place], {});
  free_.push_back(place);
  by_seriousness_.erase({seriousness_of(signal), place});
  if (const auto host = current_.find(signal.host); host != current_.end()) {
    host->second.erase(place);
    if (host->second.empty()) current_.erase(host);
  }
  return signal;
}

const std::set<std::size_t>& SignalTable::current_of(const std::string& host) const {
  static const std::set<std::size_t> nothing;
  const auto found = current_.find(host);
  return found == current_.end() ? nothing : found->second;
}

void SignalTable::end(std::size_t place) {
  Signal signal = remove(place);
  signal.earlier_boot = true;
  if (Signal* known = at(find(signal))) return count_into(*known, signal);
  add(std::move(signal));
}

std::vector<Signal> SignalTable::take() {
  std::vector<Signal> signals = std::move(signals_);
  std::erase_if(signals, [](const Signal& each) { return each.signature.empty(); });
  *this = SignalTable(*catalog_);
  return signals;
}

}  // namespace gpumend
