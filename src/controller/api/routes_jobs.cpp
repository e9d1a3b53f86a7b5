// What jobs report of themselves.

#include "controller/api/command_body.h"

namespace gpumend {
namespace {

// The name of job.token, which every user may hold.
constexpr std::string_view shared_job_token = "job";

struct CheckpointBody {
  bool local = false;
};
template <class Visitor>
void fields(Visitor& field, CheckpointBody& value) {
  field("local", value.local);
}

Response report_checkpoint(const ApiCall& call, const CheckpointBody& body) {
  if (call.name.empty() || call.name != printable(call.name, 253)) return error_response(400, "that is not a job's id");
  if (call.caller.name == shared_job_token) {
    // Not 403, which always means that the token's role is wrong for the route.
    return error_response(
        422, ErrorCode::forbidden,
        "job.token does not prove whose job this is, so the checkpoint is not counted. On Slurm, run: scontrol update "
        "job $SLURM_JOB_ID comment=gpumend-checkpointed=$(date +%s). On Kubernetes, set the pod's annotation "
        "gpumend.io/checkpointed. Anywhere, this call works with a token that has the role job and the name of the "
        "job's owner");
  }
  const auto done = call.controller->apply(event::JobCheckpointed{call.name, body.local, call.caller.name});
  if (!done) return refusal_response(done.error());
  return {200, codec::dump({{"status", "ok"}, {"owner", call.caller.name}})};
}

}  // namespace

std::vector<Route> job_routes() {
  return {{"POST", "/api/v1/jobs/{id}/checkpoint", Role::job, with_body<CheckpointBody>(report_checkpoint)}};
}

}  // namespace gpumend
