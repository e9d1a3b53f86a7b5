#include "cli/commands/commands.h"

namespace gpumend {
namespace {

int gpumend_main(int argc, char** argv) {
  Remote remote;
  Program program("gpumend", GPUMEND_VERSION, "gpumend keeps a GPU fleet in service.");
  // The help lists the commands in this order.
  add_init_command(program);
  add_diagnose_command(program);
  add_explain_command(program);
  add_serve_command(program);
  add_simulate_command(program);
  add_replay_command(program);
  add_risk_command(program, remote);
  add_list_commands(program, remote);
  add_inventory_commands(program, remote);
  add_why_command(program, remote);
  add_submit_command(program, remote);
  add_repair_commands(program, remote);
  add_hold_commands(program, remote);
  add_reload_command(program, remote);
  add_health_commands(program, remote);
  add_membership_commands(program, remote);
  add_fabric_commands(program, remote);
  add_doctor_command(program);
  add_evidence_command(program, remote);
  add_requests_command(program, remote);
  add_outbox_commands(program, remote);
  add_token_commands(program, remote);
  add_backup_commands(program);
  add_audit_commands(program, remote);
  program.add_manuals();

  // This comes after the commands are added, so that the help shows the built-in defaults, and before they are parsed,
  // so that flags win.
  remote.read_environment();
  return program.run(argc, argv);
}

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {
  return gpumend::guarded([&] { return gpumend::gpumend_main(argc, argv); });
}
