#include "server/http.h"

#include "wire/codec.h"

namespace gpumend {

Response error_response(unsigned status, std::string_view reason) {
  return {status, wire::dump({{"error", printable(reason)}})};
}

Response try_again(unsigned status, std::string_view reason) {
  Response response = error_response(status, reason);
  response.retry = true;
  return response;
}

Response ok_response() { return {200, R"({"status":"ok"})"}; }

}  // namespace gpumend
