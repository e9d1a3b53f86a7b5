#pragma once

#include <stop_token>
#include <string>

#include "model/report.h"
#include "platform/controllers.h"

namespace gpumend {

struct ControllerError {
  enum class Kind : std::uint8_t {
    unavailable,      // send the same request again later
    unauthenticated,  // the controller does not know the token
    refused,          // the controller or a proxy rejects the request's content
    not_believed,     // the controller is not yet sure that this machine is the node
    forgotten,        // it has lost batches that it once acknowledged
  };
  Kind kind = Kind::unavailable;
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
