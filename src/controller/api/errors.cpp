#include "controller/api/errors.h"

#include "codec/codec.h"
#include "controller/http/relay.h"

namespace gpumend {

ApiError api_error(unsigned status, std::string_view message) { return {error_response(status, message)}; }

ApiError api_error(unsigned status, ErrorCode code, std::string_view message) {
  return {error_response(status, code, message)};
}

ApiError api_error(const Refusal& refusal) {
  if (!refusal.confirm.empty()) {
    return {{409, codec::dump({{"error", printable(refusal.message)},
                               {"code", name_of(ErrorCode::conflict)},
                               {"confirm", refusal.confirm}})}};
  }
  if (refusal.kind == Refusal::Kind::not_found) return api_error(404, refusal.message);
  return api_error(refusal.kind == Refusal::Kind::conflict ? 409 : 400, refusal.message);
}

ApiError no_such_node(const std::string& name) {
  return api_error(404, fmt::format("no node named {} has enrolled", printable(name, 253)));
}

ApiError cannot_serve(const Controller::LeaderStatus& status) {
  if (status.shared) return {no_leader()};
  return api_error(503, "the controller cannot write to its store; its log says why");
}

}  // namespace gpumend
