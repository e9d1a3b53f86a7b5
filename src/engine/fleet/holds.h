#pragma once

#include <map>
#include <set>

#include "engine/refusal.h"
#include "engine/state.h"

namespace gpumend {

// What people have ordered gpumend to leave alone: pauses, exclusions and maintenance windows by scope, and mutes by
// signature. A look-up costs time only for the holds on the scope that is asked about.
class Holds {
 public:
  // The holds that a person was shown. An order that gives them is refused if there are others by now.
  using Seen = std::optional<std::vector<Suspension>>;

  Holds() = default;
  Holds(const std::vector<StoredSuspension>& suspensions, std::vector<Mute> mutes);

  [[nodiscard]] bool has_suspensions() const { return !by_scope_.empty(); }
  // The first that was booked of those in force at `time` on these scopes. With no kind, of any kind.
  [[nodiscard]] const Suspension* in_force(std::optional<SuspensionKind> kind, std::span<const std::string_view> scopes,
                                           Time time) const;
  // Those in force and those to come, in the order of their booking.
  [[nodiscard]] std::vector<Suspension> suspensions(Time now) const;

  // Windows may be booked one after another. A pause or an exclusion replaces the scope's last one, but never lifts or
  // shortens one that is in force.
  [[nodiscard]] Reply suspend(const Suspension& order, const Seen& seen, Time now);
  // Ends those in force and cancels those to come. Returns the latter.
  [[nodiscard]] tl::expected<std::vector<Suspension>, Refusal> resume(SuspensionKind kind, const std::string& scope,
                                                                      const Seen& seen, Time now);

  // Null unless the signature is muted now.
  [[nodiscard]] const Mute* mute_of(std::string_view signature, Time now) const;
  // Some of them may be over.
  [[nodiscard]] const std::vector<Mute>& mutes() const { return mutes_; }
  // Replaces the signature's mute. One that ends `now` only ends the last.
  void set_mute(Mute mute, Time now);

  // The clock was set. Holds with a length keep it, and maintenance windows stay where the calendar has them.
  void shift_times(Duration starts, Duration ends, Time now);

  // Puts the suspensions that have changed since the last call into the step.
  void save_changes(Step& step);

 private:
  using Ids = std::set<std::uint64_t>;

  [[nodiscard]] const Ids& ids_on(std::string_view scope) const;
  [[nodiscard]] Reply check_unchanged(SuspensionKind kind, const std::string& scope, const Seen& seen, Time now) const;
  void add(std::uint64_t id, const Suspension& suspension);
  void remove(std::uint64_t id);

  std::map<std::uint64_t, Suspension> by_id_;
  std::map<std::string, Ids, std::less<>> by_scope_;
  std::uint64_t last_id_ = 0;
  Ids changed_;
  std::vector<Mute> mutes_;
};

}  // namespace gpumend
