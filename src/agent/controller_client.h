#pragma once

#include <stop_token>
#include <string>

#include "model/report.h"
#include "platform/controllers.h"

namespace gpumend {

struct ControllerError {
  enum class Kind : std::uint8_t {
    away,          // try again as it is
    stranger,      // the token is not known there
    refused,       // something on the way does not take a request like this one
    not_believed,  // the controller is not yet sure that this machine is the node
    forgotten,     // it has lost batches that it once acknowledged
  };
  Kind kind = Kind::away;
  std::string message;
};

template <class T>
using ControllerResult = tl::expected<T, ControllerError>;

// The agent's two calls to its controller.
class ControllerClient {
 public:
  explicit ControllerClient(Controllers client) : client_(std::move(client)) {}
  [[nodiscard]] const Controllers& controllers() const { return client_; }

  // Returns the point up to which the log is history. A node that has enrolled may give its credential as the token.
  [[nodiscard]] ControllerResult<LogMark> enrol(const std::string& token, const EnrolRequest& request);
  [[nodiscard]] ControllerResult<AgentOrders> report(const std::string& credential, const AgentReport& report,
                                                     const std::stop_token& stop);

 private:
  Controllers client_;
};

}  // namespace gpumend
