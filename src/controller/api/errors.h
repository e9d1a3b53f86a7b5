#pragma once

#include "controller/api/route.h"

// The errors that a route's handler can reply with.
namespace gpumend {

// Make one with the functions below, which give every error its `code`.
struct ApiError {
  Response response;
};

// Uses the code that goes with the status.
[[nodiscard]] ApiError api_error(unsigned status, std::string_view message);
[[nodiscard]] ApiError api_error(unsigned status, ErrorCode code, std::string_view message);
// For a command that the engine refused. If it lacks only a confirmation phrase, the error carries the phrase, so that
// a client can ask its user for it and try again.
[[nodiscard]] ApiError api_error(const Refusal& refusal);

[[nodiscard]] ApiError no_such_node(const std::string& name);
// For a controller that does not lead or cannot write to its store, and so has done nothing.
[[nodiscard]] ApiError cannot_serve(const Controller::LeaderStatus& status);

}  // namespace gpumend
