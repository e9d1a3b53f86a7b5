#include "controller/api/dispatch.h"

#include "controller/api/console.h"
#include "controller/api/errors.h"
#include "platform/secret.h"

namespace gpumend {
namespace {

std::string token_digest(const Request& request) {
  const std::string_view header = request.authorization;
  return lower(header.substr(0, 7)) == "bearer " ? digest(trim(header.substr(7))) : "";
}

Response unauthorized(const std::string& problem) {
  if (!problem.empty()) return error_response(401, ErrorCode::token_ended, problem);
  return error_response(401, "this needs a valid token, as 'Authorization: Bearer TOKEN'");
}

}  // namespace

struct Dispatch::Admitted {
  Api::Match match;
  std::string digest;
  Request request;
  Respond respond;
  std::shared_ptr<const Assessment> assessment;
  Answer answer;
};

std::variant<Response, HttpServer::Admission> Dispatch::operator()(const Request& head) const {
  const std::string_view path = std::string_view(head.target).substr(0, head.target.find('?'));
  const bool reads = head.method == "GET" || head.method == "HEAD";
  if (const Route* route = reads ? api_->find_public(path) : nullptr)
    return std::get<Response>(route->handle({controller_, api_, relay_}));
  if (auto file = console_file(head)) return std::move(*file);

  const auto call = std::make_shared<Admitted>(Admitted{.digest = token_digest(head)});
  Authenticator& authenticator = controller_->authenticator();
  const bool knows_all = authenticator.has_credentials();
  const Authenticator::Finding found =
      authenticator.identify(call->digest, wall_clock(), Authenticator::Charge::one_request);
  if (found.caller.role == Role::anyone) {
    if (knows_all || call->digest.empty() || !found.problem.empty()) return unauthorized(found.problem);
    if (path == "/metrics") return unauthorized("");
    // The token may be a node's credential, and only the leader knows those.
    return HttpServer::Admission{
        .handle = [this](Request request, Respond respond) { pass_to_leader(std::move(request), std::move(respond)); }};
  }
  if (found.too_fast) return try_again(429, "this token makes requests faster than 'request_rate' allows");
  auto match = api_->match(head, found.caller.role);
  if (!match) return std::move(match.error());
  call->match = std::move(*match);
  const auto handle = [this, call](Request request, Respond respond) {
    call->request = std::move(request);
    call->respond = std::move(respond);
    take(call);
  };
  const bool may_be_large = call->match.route->takes_evidence || call->match.route->takes_large_body;
  return HttpServer::Admission{may_be_large ? max_evidence_bytes : max_request_body, handle, true};
}

void Dispatch::pass_to_leader(Request request, Respond respond) const {
  if (request.forwarded || !relay_->has_leader()) return respond(cannot_serve(controller_->leader_status()).response);
  relay_->pass(std::move(request), std::move(respond));
}

void Dispatch::take(const std::shared_ptr<Admitted>& call) const {
  const Route& route = *call->match.route;
  if (!route.answered_by_standby && !controller_->leader_status().leads)
    return pass_to_leader(std::move(call->request), call->respond);
  const auto post = [*this, call](std::shared_ptr<const Assessment> assessment) {
    call->assessment = std::move(assessment);
    controller_->post([*this, call](Controller&) { return run(call); });
  };
  if (!route.takes_evidence) return post(nullptr);
  submissions_->read(
      {.submitter = call->digest, .body = std::move(call->request.body), .done = post, .turn_away = [call] {
         call->respond(try_again(503, "too much evidence is waiting to be read; try again in a minute"));
       }});
}

// This runs on the controller's thread.
Controller::AfterCommit Dispatch::run(const std::shared_ptr<Admitted>& call) const {
  const Route& route = *call->match.route;
  const bool may_write = controller_->health() && !route.answered_by_standby;
  // The token may have been revoked while the body came.
  auto found = controller_->authenticator().identify(call->digest, controller_->now(), Authenticator::Charge::nothing);
  if (!may_write && !route.answered_by_standby) {
    call->answer = cannot_serve(controller_->leader_status()).response;
  } else if (!route.admits(found.caller.role)) {
    call->answer = unauthorized(found.problem);
  } else {
    call->answer = route.handle({controller_, api_, relay_, std::move(call->match.name), std::move(call->match.query),
                                 call->request.body, std::move(found.caller), call->assessment.get()});
  }
  return [*this, call, may_write](const Result<>& committed) {
    if (!committed && may_write) {
      const Controller::LeaderStatus leader_status = controller_->leader_status();
      if (!leader_status.shared || call->request.method == "GET")
        return call->respond(cannot_serve(leader_status).response);
      return call->respond(
          error_response(503, "the store failed. This may have been carried out; look before you repeat it"));
    }
    if (auto* later = std::get_if<DeferredResponse>(&call->answer))
      return background_->finish(std::move(*later), call->respond);
    call->respond(std::move(std::get<Response>(call->answer)));
  };
}

}  // namespace gpumend
