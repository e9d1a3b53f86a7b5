#pragma once

#include <set>

#include "drivers/commit_listener.h"
#include "drivers/drivers.h"
#include "engine/engine.h"

namespace gpumend {

// Runs the drivers' listeners while this controller leads, and tells them what has been committed. It is for the
// controller's thread.
class CommitListeners {
 public:
  // `deliver` takes what a listener reports, and is called on the listener's thread.
  explicit CommitListeners(std::function<void(Event)> deliver) : deliver_(std::move(deliver)) {}

  // Remembers which nodes a step has touched, until it is committed or rolled back.
  void note(const Event& event, const Step& step);
  void committed(const Drivers& drivers, const Engine& engine, const std::vector<HistoryEntry>& history, Time now);
  void rolled_back() { changed_.clear(); }

  // Replaces the listeners at the next commit, because the configuration or the engine has been replaced.
  void restart_at_next_commit() { must_restart_ = true; }
  void stop() { listeners_.clear(); }

 private:
  void start(const Drivers& drivers, const Engine& engine, Time now);

  std::function<void(Event)> deliver_;
  std::vector<std::unique_ptr<CommitListener>> listeners_;
  std::set<NodeName> changed_;
  bool must_restart_ = true;
};

}  // namespace gpumend
