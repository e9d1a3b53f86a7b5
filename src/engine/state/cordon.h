#pragma once

#include <string>

#include "base/named.h"
#include "model/scheduler.h"

namespace gpumend {

enum class CordonOwner : std::uint8_t { none, ours, foreign };
constexpr auto names_of(CordonOwner) { return words("none", "ours", "foreign"); }

// What one incident knows of its node's cordon: whose it is, and what it means if it disappears.
// gpumend lifts only a cordon that this class calls its own.
class Cordon {
 public:
  Cordon() = default;
  // The reason names the incident, and is stored before it is written. That is how gpumend knows its own.
  explicit Cordon(std::string reason) : reason_(std::move(reason)) {}
  // A cordon that gpumend wrote, but has no record of, as after a restore.
  [[nodiscard]] static Cordon taken_back(const NodeStatus& status);

  // As it was last seen, or else as it was first written.
  [[nodiscard]] const std::string& reason() const { return reason_; }
  // Whether gpumend writes this reason for this incident. The fault and the ticket that it names may change.
  [[nodiscard]] bool has_reason(const std::string& reason) const;
  // Whose cordon the node was last seen under.
  [[nodiscard]] CordonOwner owner() const { return owner_; }
  [[nodiscard]] bool is_ours() const { return owner_ == CordonOwner::ours; }
  [[nodiscard]] bool is_foreign() const { return owner_ == CordonOwner::foreign; }
  [[nodiscard]] bool in_place() const { return owner_ != CordonOwner::none; }
  [[nodiscard]] const std::string& foreign_reason() const { return foreign_reason_; }
  // It is foreign, but every reason that it has shown was the scheduler's own.
  [[nodiscard]] bool is_schedulers_own() const { return is_foreign() && schedulers_own_; }
  // Who holds a foreign cordon, and why: "someone else cordoned the node ('bad fan')".
  [[nodiscard]] std::string describe_holder() const;
  // The signature of the incident's fault when the cordon was last seen.
  [[nodiscard]] const std::string& held_for() const { return held_for_; }
  // The scheduler has accepted the write, but has not yet shown the cordon.
  [[nodiscard]] bool unconfirmed() const { return written_ && !in_place(); }
  // Nothing has been written or seen.
  [[nodiscard]] bool untouched() const { return *this == Cordon(reason_); }
  // If the cordon is gone now, a person has lifted it.
  [[nodiscard]] bool expected() const { return expected_; }

  // The scheduler may have lifted it just before it began to hide it, so it is written once more.
  [[nodiscard]] bool must_be_written_unseen(const NodeStatus& status) const {
    return status.hides_cordon && !written_unseen_ && !is_foreign() && !untouched();
  }

  void note_written(bool unseen = false) {
    written_ = true;
    written_unseen_ = unseen;
  }
  // Something other than a person may remove the cordon, such as a restart of the node.
  void stop_expecting() { expected_ = false; }
  // gpumend is about to write its own reason over the cordon that is there.
  void take_over();

  // The scheduler shows a cordon, or there is no scheduler. Returns whether the owner or their reason has changed.
  bool see(const NodeStatus& status, const std::string& signature);

  // What may have removed a cordon that was expected, other than a person. Empty if nothing is known to have.
  [[nodiscard]] std::string explain_loss(const NodeStatus& status) const;

  enum class Absence : std::uint8_t {
    lifted_by_a_person,
    write_had_no_effect,
    must_be_written,
  };
  // The scheduler shows no cordon.
  [[nodiscard]] Absence see_none();

  bool operator==(const Cordon&) const = default;

 private:
  template <class Visitor>
  friend void fields(Visitor& field, Cordon& value);

  std::string reason_;
  CordonOwner owner_ = CordonOwner::none;
  std::string foreign_reason_;
  bool schedulers_own_ = false;
  bool written_ = false;
  bool written_unseen_ = false;  // since the scheduler began to hide it
  bool expected_ = false;
  std::string registration_;  // of the node, when the cordon was last seen
  std::string held_for_;
};

}  // namespace gpumend
