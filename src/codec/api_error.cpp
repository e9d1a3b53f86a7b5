#include "codec/api_error.h"

#include "codec/codec.h"

namespace gpumend::codec {

std::optional<ErrorCode> refusal_code(std::string_view body) {
  const auto json = parse(body);
  if (!json || !json->contains("code") || !json->at("code").is_string()) return std::nullopt;
  return from_name<ErrorCode>(json->at("code").get<std::string>());
}

std::optional<std::string> refusal_reason(std::string_view body) {
  const auto json = parse(body);
  if (!json || !json->contains("error") || !json->at("error").is_string()) return std::nullopt;
  return printable(json->at("error").get<std::string>());
}

}  // namespace gpumend::codec
