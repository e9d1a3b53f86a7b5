#pragma once

#include "engine/fleet/fabric/pending_call.h"

namespace gpumend {

// When the fabric is surveyed. One survey runs at a time. Surveys load the switches, so however often one is asked for,
// they never take more than half of the time.
class SurveySchedule {
 public:
  // The start of the last survey that has ended. What that survey shows is at least as new as this.
  [[nodiscard]] std::optional<Time> surveyed_from() const { return surveyed_from_; }
  [[nodiscard]] const std::optional<PendingCall>& under_way() const { return under_way_; }
  [[nodiscard]] bool is_due(Time now) const { return !under_way_ && now >= next_; }

  void begin(PendingCall call);
  // Ends the survey that is under way. The next follows after `interval`, and no sooner than after `least_pause`.
  void end(Time now, Duration interval, Duration least_pause);

  // Asks for a survey as soon as one is allowed.
  void hurry();
  // Asks for a survey at this time, or as soon after it as one is allowed.
  void ask_by(Time time);
  // For new settings, which may name other sources.
  void start_afresh(Time now) { next_ = now; }
  // Takes back every request for an early survey.
  void put_off_until(Time time) { next_ = under_way_ ? Time::max() : time; }

  // A port has been reset, disabled or enabled. Only a survey that begins afterwards shows the effect.
  void note_port_change(Time now) { port_changed_ = now; }
  [[nodiscard]] bool shows_last_port_change() const { return surveyed_from_ >= port_changed_; }

  // When there is next something to do.
  [[nodiscard]] std::optional<Time> wake() const { return wake_; }
  // Works `wake` out again. Where there is no fabric to survey, there is nothing to wake for.
  void set_wake(bool has_fabric);

  void shift_times(Duration by);

 private:
  std::optional<PendingCall> under_way_;
  std::optional<Time> surveyed_from_;
  Time next_;      // while a survey runs, the greatest time, unless another has been asked for
  Time earliest_;  // no request brings the next survey forward past this
  Time port_changed_;
  std::optional<Time> wake_;
};

}  // namespace gpumend
