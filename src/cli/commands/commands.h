#pragma once

#include "cli/remote.h"
#include "terminal/arguments.h"

// The commands of `gpumend`. Each function is defined in a file of this folder, and adds that file's commands with
// their flags. Only one command runs, so those that call the controller all parse their connection's flags into one
// `remote`.
namespace gpumend {

void add_audit_commands(Program& program, Remote& remote);
void add_backup_commands(Program& program);
void add_diagnose_command(Program& program);
void add_doctor_command(Program& program);
void add_evidence_command(Program& program, Remote& remote);
void add_explain_command(Program& program);
void add_fabric_commands(Program& program, Remote& remote);
void add_health_commands(Program& program, Remote& remote);
void add_hold_commands(Program& program, Remote& remote);
void add_init_command(Program& program);
void add_inventory_commands(Program& program, Remote& remote);
void add_list_commands(Program& program, Remote& remote);
void add_outbox_commands(Program& program, Remote& remote);
void add_reload_command(Program& program, Remote& remote);
void add_repair_commands(Program& program, Remote& remote);
void add_replay_command(Program& program);
void add_requests_command(Program& program, Remote& remote);
void add_membership_commands(Program& program, Remote& remote);
void add_risk_command(Program& program, Remote& remote);
void add_serve_command(Program& program);
void add_simulate_command(Program& program);
void add_submit_command(Program& program, Remote& remote);
void add_token_commands(Program& program, Remote& remote);
void add_why_command(Program& program, Remote& remote);

}  // namespace gpumend
