#pragma once

#include "controller/api/api.h"
#include "controller/api/background.h"
#include "controller/api/submission_reader.h"
#include "controller/http/http_server.h"
#include "controller/http/relay.h"

namespace gpumend {

// Checks who is asking for what, and takes each request to the thread or the controller that answers it.
class Dispatch {
 public:
  Dispatch(Controller& controller, const Api& api, Background& background, SubmissionReader& submissions, Relay& relay)
      : controller_(&controller), api_(&api), background_(&background), submissions_(&submissions), relay_(&relay) {}

  // The HTTP server calls this with each request's header. It gets an answer at once, or leave to read the body.
  [[nodiscard]] std::variant<Response, HttpServer::Admission> operator()(const Request& head) const;

 private:
  struct Admitted;

  void take(const std::shared_ptr<Admitted>& call) const;
  void pass_to_leader(Request request, Respond respond) const;
  [[nodiscard]] Controller::AfterCommit run(const std::shared_ptr<Admitted>& call) const;

  Controller* controller_;
  const Api* api_;
  Background* background_;
  SubmissionReader* submissions_;
  Relay* relay_;
};

}  // namespace gpumend
