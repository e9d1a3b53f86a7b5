#include "engine/fleet/fabric/survey_schedule.h"

#include <algorithm>

#include "base/time_shift.h"

namespace gpumend {

void SurveySchedule::begin(PendingCall call) {
  under_way_ = call;
  next_ = Time::max();
}

void SurveySchedule::end(Time now, Duration interval, Duration least_pause) {
  if (!under_way_) return;
  const Time began = under_way_->made;
  const bool asked_again = next_ != Time::max();
  under_way_.reset();
  surveyed_from_ = began;
  earliest_ = now + std::max(now - began, std::min(interval, least_pause));
  next_ = asked_again ? earliest_ : now + interval;
}

void SurveySchedule::hurry() {
  ask_by(earliest_);
  if (!under_way_) wake_ = std::min(next_, wake_.value_or(next_));
}

void SurveySchedule::ask_by(Time time) { next_ = std::min(next_, std::max(earliest_, time)); }

void SurveySchedule::set_wake(bool has_fabric) {
  wake_.reset();
  if (has_fabric) wake_ = under_way_ ? under_way_->expires : next_;
}

void SurveySchedule::shift_times(Duration by) {
  shift(by, surveyed_from_, next_, earliest_, port_changed_, wake_);
  if (under_way_) shift(by, under_way_->made, under_way_->expires);
}

}  // namespace gpumend
