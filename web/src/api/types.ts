// Short names for the API's types. They come from schema.ts, which scripts/generate-api writes.

import type { components, paths } from "./schema";

type Schemas = components["schemas"];
type JsonOf<Operation> = Operation extends { responses: { 200: { content: { "application/json": infer Body } } } }
  ? Body
  : never;

/** The reply to a GET of this route. */
export type Get<Path extends keyof paths> = JsonOf<paths[Path]["get"]>;
/** The reply to a POST to this route. */
export type Post<Path extends keyof paths> = JsonOf<paths[Path]["post"]>;

export type Action = Schemas["Action"];
export type ApiError = Schemas["Error"];
export type Identity = Get<"/api/v1/whoami">;

export type Overview = Get<"/api/v1/fleet">;
export type Incident = Overview["incidents"][number];
export type Time = Overview["time"];
export type Layout = Get<"/api/v1/fleet/map">;
export type Kind = Layout["kinds"][number];
export type Losses = Get<"/api/v1/fleet/losses">;
export type Lemon = Schemas["Lemon"];
export type Breaker = Schemas["Breaker"];
export type Mute = Schemas["Mute"];
export type Suspension = Schemas["Suspension"];

export type NodeState = Schemas["Node"]["state"];
export type Component = Schemas["Component"];
export type Place = Pick<Schemas["Placement"], "hall" | "rack" | "slot">;
export type Explanation = Schemas["Explanation"];
export type Choice = Explanation["choices"][number];
export type Job = Explanation["jobs"][number];
export type Repair = Schemas["Repair"];
export type Ticket = Schemas["Ticket"];
export type Entry = Schemas["HistoryEntry"];
/** Every item of the list of approvals has a repair. */
export type Approval = Explanation & { repair: Repair };
/** What the console shows of a line of evidence. */
export type Line = Pick<Schemas["Signal"], "text"> & Partial<Pick<Schemas["Signal"], "count" | "detail">>;

export type Health = Schemas["Health"];
export type Check = Schemas["CheckResult"];
export type Outcome = Check["outcome"];
export type TestState = Schemas["TestRun"]["state"];
export type Part = Schemas["KnownPart"];
export type Comparison = Get<"/api/v1/nodes/{node}/speeds">[number];

export type Fabric = Schemas["FabricSummary"];
export type Link = Schemas["LinkSummary"];
export type FabricFault = Schemas["FabricFault"];
export type FabricTest = Schemas["FabricTest"];
export type TestResults = Get<"/api/v1/fabric/tests/{id}/results">;
export type Group = TestResults["groups"][number];
export type Sweep = Schemas["Sweep"];

export type Policy = Get<"/api/v1/policy">;
export type Trust = Schemas["Trust"];
export type Replay = Post<"/api/v1/replays">;
export type Replayed = Replay["policies"][number];
export type Measure = Exclude<keyof Replayed["intervals"], "lost_to" | "times_oracle">;
export type Assessment = Post<"/api/v1/diagnose">;
