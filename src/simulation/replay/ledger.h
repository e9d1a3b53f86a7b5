#pragma once

#include "simulation/replay/outcome.h"
#include "simulation/replay/world.h"

// Internal to a replay.
namespace gpumend::replay {

// Adds up what is lost, as time passes.
class Ledger {
 public:
  // `world` must outlive it.
  Ledger(const World& world, std::size_t nodes, Duration span) : world_(&world), nodes_(nodes), span_(span) {}

  // `now` counts from the trace's start, and never goes back.
  void advance(Duration now);
  // A node stops losing time in one way, and starts in another. None is a node at full work.
  void change(std::optional<Loss> from, std::optional<Loss> to);
  void interrupt(Loss why, Duration unsaved);
  void wipe();

  // Fills in the losses, the goodput and the timeline.
  void close(Outcome& outcome);

 private:
  void run_until(Duration end);
  [[nodiscard]] double gpu_hours() const;

  const World* world_;
  std::size_t nodes_;
  Duration span_;
  Duration now_{};
  Each<Loss> losing_;      // nodes
  Each<Loss> node_ticks_;  // in the clock's own unit, whose whole numbers add up exactly
  double interruptions_ = 0;
  std::vector<double> timeline_;
};

}  // namespace gpumend::replay
