#include "engine/state/signal_set.h"

#include <algorithm>

#include "detect/diagnosis/root_cause.h"
#include "model/report.h"

namespace gpumend {

bool SignalSet::has(std::string_view signature) const {
  return std::ranges::count(signals_, signature, &Signal::signature) > 0;
}

const Signal* SignalSet::find(const Signal& like) const {
  const auto found = std::ranges::find_if(signals_, [&](const Signal& each) { return same_kind(each, like); });
  return found == signals_.end() ? nullptr : &*found;
}

void SignalSet::take(const Signal& signal, const Catalog& catalog) {
  const Signature* signature = catalog.find(signal.signature);
  std::erase_if(signals_, [&](const Signal& known) {
    const bool too_old = signature != nullptr && lapsed(*signature, known, signal.first);
    const bool outranked = signal.file.empty() && !known.file.empty();
    return same_kind(known, signal) && (too_old || outranked);
  });
  fold(signals_, signal);
}

void SignalSet::limit_size(const Catalog& catalog) {
  if (signals_.size() <= max_signals_per_batch) return;
  std::ranges::stable_sort(signals_, std::greater(), [&](const Signal& each) { return catalog.verdict_of(each); });
  signals_.resize(max_signals_per_batch);
}

void SignalSet::put_back(const Signal& signal) { fold(signals_, signal); }

void SignalSet::add_if_new(const Signal& signal) {
  if (find(signal) == nullptr) signals_.push_back(signal);
}

std::vector<Signal> SignalSet::set_aside(const Diagnosis& diagnosis) {
  const auto taken = std::ranges::stable_partition(signals_, [&](const Signal& signal) {
    return std::ranges::none_of(diagnosis.evidence, [&](const Signal& each) { return same_kind(each, signal); });
  });
  std::vector<Signal> aside(taken.begin(), taken.end());
  signals_.erase(taken.begin(), taken.end());
  return aside;
}

bool SignalSet::remove_if(const Filter& filter) { return std::erase_if(signals_, filter) > 0; }

void SignalSet::edit_parts(const std::function<void(Component&)>& edit) {
  for (Signal& signal : signals_) edit(signal.component);
}

std::vector<Diagnosis> SignalSet::remove_muted(const Catalog& catalog,
                                               const std::function<bool(std::string_view)>& is_muted) {
  std::erase_if(muted_, [&](const Signal& each) { return !is_muted(each.signature); });
  std::vector<Diagnosis> found;
  // What is left of a cascade may have a muted root of its own, so this repeats until nothing more is removed.
  for (bool changed = true; std::exchange(changed, false);) {
    std::vector<Signal> both = signals_;
    both.insert(both.end(), muted_.begin(), muted_.end());
    for (Diagnosis diagnosis : find_root_causes(catalog, both)) {
      if (!is_muted(diagnosis.signature)) continue;
      found.push_back(diagnosis);
      Signal root = diagnosis.evidence.front();
      // Another serious fault on the same part is not muted with it.
      std::erase_if(diagnosis.evidence, [&](const Signal& each) {
        const Signature* signature = catalog.find(each.signature);
        return signature != nullptr && signature->verdict == Verdict::faulty && signature->state.empty() &&
               each.signature != root.signature && same_part(each.component, root.component);
      });
      if (set_aside(diagnosis).empty()) continue;
      changed = true;
      root.signature = diagnosis.signature;
      root.count = 1;
      if (muted_.size() < max_signals_per_batch) fold(muted_, root);
    }
  }
  return found;
}

}  // namespace gpumend
