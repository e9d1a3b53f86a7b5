#pragma once

#include "engine/repair/incident_editor.h"
#include "engine/repair/target.h"

namespace gpumend {

// The ticket as it is when it is first opened, or opened again, before its target has filled it in.
[[nodiscard]] Ticket blank_or_reopened(std::optional<Ticket> earlier, const NodeName& filed_under, Outputs& outputs);

// Adds why the last repair or validation failed, if one did, to the ticket's evidence.
void add_last_failure(Ticket& ticket, const Incident& incident);

// Puts what a technician must know before anything else at the start of the instructions, in place of the last notice.
void put_notice(Ticket& ticket, std::string notice);

// Opens the incident's ticket, or opens it again after its validation failed, and pages for it.
void open_ticket(IncidentEditor& editor, RepairTarget& target, Outputs& outputs);

// Who is to do the work: "a technician", for example.
[[nodiscard]] std::string addressee_of(const Ticket& ticket);

}  // namespace gpumend
