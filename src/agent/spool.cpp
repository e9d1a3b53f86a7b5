#include "agent/spool.h"

#include <algorithm>

namespace gpumend {
namespace {

void fold_into(const Catalog& catalog, Batch& batch, const Batch& other) {
  batch.lost = std::min(batch.lost + other.lost, max_count);
  for (const Signal& signal : other.signals) {
    if (const Signature* signature = catalog.find(signal.signature)) {
      std::erase_if(batch.signals, [&](const Signal& each) {
        return same_kind(each, signal) && lapsed(*signature, each, signal.first);
      });
    }
    fold(batch.signals, signal);
  }
  keep_most_serious(catalog, batch);
}

// The first `fixed` batches must not change.
void append_batch(const Catalog& catalog, std::vector<Batch>& batches, std::size_t fixed, Batch batch,
                  const LogMark& split) {
  const auto before_split = [&](const Batch& each) {
    return each.through.boot == split.boot && each.through.position <= split.position;
  };
  if (batches.size() <= fixed || batches.back().through.boot != batch.through.boot ||
      before_split(batches.back()) != before_split(batch))
    return batches.push_back(std::move(batch));
  batches.back().through.position = std::max(batches.back().through.position, batch.through.position);
  fold_into(catalog, batches.back(), batch);
}

// This is needed only after many boots. An old boot's signals move into the next boot, which is also long over.
void merge_old_boots(const Catalog& catalog, std::vector<Batch>& batches, std::size_t most) {
  while (batches.size() > most) {
    Batch oldest = std::move(batches[1]);
    batches.erase(batches.begin() + 1);
    for (Signal& signal : oldest.signals) signal.line = signal.last_line = batches[1].through.position;
    fold_into(catalog, batches[1], oldest);
  }
}

}  // namespace

void keep_most_serious(const Catalog& catalog, Batch& batch) {
  if (batch.signals.size() <= max_signals_per_batch) return;
  std::ranges::stable_sort(batch.signals, std::greater(), [&](const Signal& each) { return catalog.verdict_of(each); });
  for (const Signal& cut : std::span(batch.signals).subspan(max_signals_per_batch)) batch.lost += cut.count;
  batch.signals.resize(max_signals_per_batch);
}

void Spool::add(const Catalog& catalog, Batch batch, const LogMark& split) {
  append_batch(catalog, batches, front_sent ? 1 : 0, std::move(batch), split);
  merge_old_boots(catalog, batches, max_batches);
}

Batch Spool::front(std::size_t most) const {
  Batch part = batches.front();
  if (part.signals.size() <= most) return part;
  // The controller takes each line once, so a batch can be cut only between lines.
  std::ranges::stable_sort(part.signals, {}, &Signal::last_line);
  const std::uint64_t cut = part.signals[most - 1].last_line;
  if (cut == part.signals.back().last_line) return part;
  std::erase_if(part.signals, [&](const Signal& each) { return each.last_line > cut; });
  part.through.position = cut;
  part.lost = 0;
  return part;
}

void Spool::acknowledge(const Catalog& catalog, const LogMark& through, const LogMark& split) {
  Batch taken{through};
  std::vector<Signal> rest;
  for (Signal& signal : batches.front().signals) {
    if (through == batches.front().through || signal.last_line <= through.position) {
      taken.signals.push_back(std::move(signal));
    } else {
      signal.line = std::max(signal.line, through.position + 1);  // the controller has counted none of it
      rest.push_back(std::move(signal));
    }
  }
  batches.front().signals = std::move(rest);
  if (through == batches.front().through) {
    batches.erase(batches.begin());
    front_sent = false;
  }
  if (taken.signals.empty()) return;
  append_batch(catalog, acknowledged, 0, std::move(taken), split);
  merge_old_boots(catalog, acknowledged, max_acknowledged_batches);
}

void Spool::send_again() {
  batches.insert(batches.begin(), acknowledged.begin(), acknowledged.end());
  acknowledged.clear();
  front_sent = false;
}

bool Spool::holds(const std::string& boot) const {
  const auto of_boot = [&](const Batch& each) { return each.through.boot == boot; };
  return std::ranges::any_of(batches, of_boot) || std::ranges::any_of(acknowledged, of_boot);
}

}  // namespace gpumend
