#include "controller/api/route.h"

#include "base/text.h"

namespace gpumend {

Route Route::also_for(Role other) && {
  other_role = other;
  return std::move(*this);
}

Route Route::also_on_standby() && {
  answered_by_standby = true;
  return std::move(*this);
}

Route Route::with_large_body() && {
  takes_large_body = true;
  return std::move(*this);
}

Route Route::replying(std::string_view description) && {
  reply.description = description;
  return std::move(*this);
}

bool Route::is_in_path(const RouteParameter& parameter) const {
  return contains(path, fmt::format("{{{}}}", parameter.name));
}

}  // namespace gpumend
