#include "controller/http/http.h"

#include "codec/codec.h"

namespace gpumend {
namespace {

ErrorCode code_for_status(unsigned status) {
  switch (status) {
    case 401: return ErrorCode::unknown_token;
    case 403: return ErrorCode::forbidden;
    case 404: return ErrorCode::not_found;
    case 408: return ErrorCode::too_slow;
    case 409: return ErrorCode::conflict;
    case 413:
    case 431: return ErrorCode::too_large;
    case 429: return ErrorCode::too_many_requests;
    case 502:
    case 503: return ErrorCode::unavailable;
    default: return status < 500 ? ErrorCode::invalid : ErrorCode::internal;
  }
}

}  // namespace

Response error_response(unsigned status, ErrorCode code, std::string_view reason) {
  return {status, codec::dump({{"error", printable(reason)}, {"code", name_of(code)}})};
}

Response error_response(unsigned status, std::string_view reason) {
  return error_response(status, code_for_status(status), reason);
}

Response try_again(unsigned status, std::string_view reason) {
  Response response = error_response(status, reason);
  response.retry = true;
  return response;
}

}  // namespace gpumend
