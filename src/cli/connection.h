#pragma once

#include "cli/remote.h"
#include "codec/codec.h"
#include "platform/controllers.h"

namespace gpumend {

// An operator's connection to the controller.
class Connection {
 public:
  [[nodiscard]] static Result<Connection> open(const Remote& remote);

  // Posts the body, or gets the path if there is none. `path` is below /api/v1.
  [[nodiscard]] Result<nlohmann::ordered_json> call(const std::string& path,
                                                    const std::optional<std::string>& body = std::nullopt);

  // Fetches every page of a list.
  [[nodiscard]] Result<nlohmann::ordered_json> call_all(const Listing& listing);

  template <class T>
  [[nodiscard]] Result<T> fetch(const std::string& path, const std::optional<std::string>& body = std::nullopt) {
    return call(path, body).and_then([](const codec::Json& json) {
      return codec::from_json<T>(json, codec::Trust::peer);
    });
  }

  // The phrase with which the last call would have been accepted, or nothing.
  [[nodiscard]] const std::string& confirmation_wanted() const { return confirmation_wanted_; }

  // Reports the failure of the last call, and returns the exit code for it.
  [[nodiscard]] int complain_of(const Error& error) const;

 private:
  Connection(Controllers client, std::string token) : client_(std::move(client)), token_(std::move(token)) {}

  Controllers client_;
  std::string token_;
  bool malformed_ = false;
  std::string confirmation_wanted_;
};

}  // namespace gpumend
