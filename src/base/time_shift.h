#pragma once

#include "base/time.h"

// Moving remembered times along with a clock that was set, so that the waits between them keep their length.
namespace gpumend {

// The epoch stands for "long ago" and the greatest time for "never", whatever the clock says.
inline void shift(Duration by, Time& time) {
  if (time != Time() && time != Time::max()) time += by;
}

inline void shift(Duration by, std::optional<Time>& time) {
  if (time) shift(by, *time);
}

template <class... Times>
  requires(sizeof...(Times) > 1)
void shift(Duration by, Times&... times) {
  (shift(by, times), ...);
}

}  // namespace gpumend
