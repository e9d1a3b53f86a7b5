#include "simulation/replay/ledger.h"

#include <cmath>

#include "model/hours.h"

namespace gpumend::replay {
namespace {

double ticks(Duration time) { return static_cast<double>(time.count()); }

}  // namespace

void Ledger::advance(Duration now) {
  while (timeline_.size() < timeline_steps) {
    const Duration mark = span_ * static_cast<int>(timeline_.size() + 1) / static_cast<int>(timeline_steps);
    if (mark >= now) break;
    run_until(mark);
    timeline_.push_back(gpu_hours());
  }
  run_until(now);
}

void Ledger::run_until(Duration end) {
  const double time = ticks(end - now_);
  // Standing costs, which need no fault, count only for the trace's length, however long its last repair takes.
  const double traced = now_ < span_ ? time : 0;
  now_ = end;
  const World::Jobs& jobs = world_->jobs;
  const auto job = static_cast<double>(jobs.nodes_per_job);
  double out = 0;
  for (const Loss each : {Loss::waiting, Loss::repairs, Loss::validation, Loss::tickets}) {
    out += losing_[each];
    node_ticks_[each] += losing_[each] * time;
  }
  if (world_->survival)
    node_ticks_[Loss::slowdown] += losing_[Loss::slowdown] * job * world_->survival->slowed_by * time;
  const auto nodes = static_cast<double>(nodes_);
  double missing = out;
  if (world_->spares) {
    const auto spares = static_cast<double>(*world_->spares);
    const double wanted = std::max(0.0, out - spares);
    missing = std::min(nodes, std::ceil(wanted / job) * job);
    node_ticks_[Loss::idle_spares] += std::max(0.0, spares - out) * traced;
    node_ticks_[Loss::stalled_jobs] += (missing - wanted) * time;
  }
  if (jobs.checkpoint_takes > Duration{}) {
    node_ticks_[Loss::checkpoints] += (nodes - missing) * traced * hours(jobs.checkpoint_takes) /
                                      hours(jobs.checkpoint_every + jobs.checkpoint_takes);
  }
}

void Ledger::change(std::optional<Loss> from, std::optional<Loss> to) {
  if (from) --losing_[*from];
  if (to) ++losing_[*to];
}

void Ledger::interrupt(Loss why, Duration unsaved) {
  ++interruptions_;
  node_ticks_[why] += static_cast<double>(world_->jobs.nodes_per_job) * ticks(unsaved + world_->jobs.restart);
}

void Ledger::wipe() {
  node_ticks_[Loss::data_loss] += world_->data_loss * ticks(1h) / static_cast<double>(world_->gpus_per_node);
}

double Ledger::gpu_hours() const {
  double total = 0;
  for (const Loss each : Each<Loss>::keys()) total += node_ticks_[each];
  return total * static_cast<double>(world_->gpus_per_node) / ticks(1h);
}

void Ledger::close(Outcome& outcome) {
  advance(std::max(now_, span_));
  const auto gpus = static_cast<double>(world_->gpus_per_node);
  for (const Loss each : Each<Loss>::keys()) outcome.lost[each] = node_ticks_[each] * gpus / ticks(1h);
  const double capacity = static_cast<double>(nodes_ + world_->spares.value_or(0)) * gpus * hours(span_);
  outcome.measures[Measure::gpu_hours_lost] = gpu_hours();
  outcome.measures[Measure::goodput] = std::max(0.0, 1 - gpu_hours() / capacity);
  outcome.measures[Measure::jobs_interrupted] = interruptions_;
  // The last part takes in the repairs that outlast the trace.
  timeline_.resize(timeline_steps);
  timeline_.back() = gpu_hours();
  outcome.timeline = timeline_;
}

}  // namespace gpumend::replay
