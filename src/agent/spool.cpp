#include "agent/spool.h"

#include <algorithm>

namespace gpumend {

void keep_most_serious(const Catalog& catalog, Batch& batch) {
  if (batch.signals.size() <= max_signals_per_batch) return;
  std::ranges::stable_sort(batch.signals, std::greater(), [&](const Signal& each) { return catalog.verdict_of(each); });
  for (const Signal& cut : std::span(batch.signals).subspan(max_signals_per_batch)) batch.lost += cut.count;
  batch.signals.resize(max_signals_per_batch);
}

void Spool::add(const Catalog& catalog, Batch batch, const LogMark& split) {
  const auto before_split = [&](const Batch& each) {
    return each.through.boot == split.boot && each.through.position <= split.position;
  };
  const bool last_is_open = batches.size() > (front_sent ? 1 : 0);
  if (last_is_open && batches.back().through.boot == batch.through.boot &&
      before_split(batches.back()) == before_split(batch)) {
    Batch& last = batches.back();
    last.through = batch.through;
    last.lost += batch.lost;
    for (const Signal& signal : batch.signals) fold(last.signals, signal);
    keep_most_serious(catalog, last);
    return;
  }
  batches.push_back(std::move(batch));
  if (batches.size() <= max_batches) return;
  // Only many boots get this far. An old one goes, and is counted in the next.
  const auto oldest = batches.begin() + 1;
  std::next(oldest)->lost += oldest->lost;
  for (const Signal& signal : oldest->signals) std::next(oldest)->lost += signal.count;
  batches.erase(oldest);
}

void Spool::acknowledge() {
  if (std::exchange(front_sent, false)) batches.erase(batches.begin());
}

}  // namespace gpumend
