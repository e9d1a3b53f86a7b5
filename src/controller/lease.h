#pragma once

#include <atomic>

#include "platform/clock.h"
#include "store/store.h"

namespace gpumend {

// This controller's right to lead. With SQLite there is no other controller, and it always holds.
class Lease {
 public:
  static constexpr Duration length = 5s;

  explicit Lease(bool shared) : shared_(shared), until_(shared ? Instant::min() : Instant::max()) {}

  // It may be called from any thread. It turns false a little before any standby can see the lease end.
  [[nodiscard]] bool holds() const { return steady_clock() < until_.load(); }

  // Returns the other controller whose lease has not run out, if there is one. The lease is timed on this machine, from
  // when its last renewal was first seen, so setting the database's clock neither shortens nor lengthens it.
  [[nodiscard]] Result<std::optional<Leader>> other_leader(Store& store, const Leader& self);
  // Call it once there is no other leader. It returns false if another controller was quicker, or if the old leader
  // has not let go yet.
  [[nodiscard]] Result<bool> take(Store& store, const Leader& self);
  [[nodiscard]] Instant next_renewal() const { return shared_ ? renewal_ : Instant::max(); }
  // Commits the store's writes, with a renewal if one is due. It fails if another controller has led meanwhile.
  [[nodiscard]] Result<> commit(Store& store, const Leader& self);
  // Lets a standby take over at once.
  void resign(Store& store, const Leader& self);

 private:
  bool shared_;
  std::atomic<Instant> until_;
  Instant renewal_;
  // These describe the stored lease as it was last read.
  std::int64_t stamp_ = 0;
  Instant ends_;
  std::optional<Instant> read_at_;
};

}  // namespace gpumend
