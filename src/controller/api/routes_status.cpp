// Routes for load balancers and Kubernetes' probes. They need no token, and are answered on the HTTP server's thread,
// so their handlers may use only what the controller offers to any thread.

#include "controller/api/typed_route.h"
#include "controller/http/relay.h"

namespace gpumend {
namespace {

struct ReadyReply : OkReply {
  bool leader = false;
};
template <class Visitor>
void fields(Visitor& field, ReadyReply& value) {
  fields(field, static_cast<OkReply&>(value));
  field("leader", value.leader);
}

// It succeeds even when the store fails, since restarting the process would not help.
ApiReply<OkReply> show_liveness(const ApiCall&) { return OkReply{}; }

ApiReply<ReadyReply> show_readiness(const ApiCall& call) {
  const Controller::LeaderStatus status = call.controller->leader_status();
  if (!status.leads && !call.relay->has_leader()) return cannot_serve(status);
  return ReadyReply{{}, status.leads};
}

}  // namespace

std::vector<Route> status_routes() {
  return {
      get_route("/healthz", Role::anyone, show_liveness, "The process is alive"),
      get_route("/readyz", Role::anyone, show_readiness, "It leads and can write, or knows a leader to pass calls to"),
  };
}

}  // namespace gpumend
