// What the API answers, as far as the console reads it. docs/openapi.json is the reference.

export type Time = string;

export type NodeState =
  "in-service" | "cordoned" | "draining" | "repairing" | "validating" | "awaiting-technician" | "burn-in" | "retired";

export type Outcome = "pass" | "fail" | "unknown" | "not-applicable";
export type TestState = "running" | "passed" | "failed" | "cancelled";

export interface Identity {
  name: string;
  role: string;
  may: string[];
}

export interface Component {
  kind: string;
  pci: string | null;
  serial: string;
  name: string;
}

export interface Place {
  hall: string;
  rack: string;
  slot: string;
}

export interface Incident {
  node: string;
  state: NodeState;
  since: Time;
  signature: string;
  summary: string;
  waiting_for: string;
  until: Time | null;
  stuck: boolean;
}

export interface Suspension {
  kind: "exclusion" | "maintenance" | "pause";
  scope: string;
  from: Time;
  until: Time | null;
  actor: string;
  reason: string;
}

export interface Overview {
  time: Time;
  mode: string;
  layout: string;
  nodes: number;
  gpus: number;
  gpus_available: number;
  incidents: Incident[];
  stale: string[];
  missing: string[];
  blind: string[];
  suspensions: Suspension[];
}

export interface Kind {
  model: string;
  partition: string;
  gpus: number;
}

export interface Layout {
  kinds: Kind[];
  racks: { hall: string; rack: string; nodes: { name: string; slot: string; kind: number }[] }[];
}

export interface Losses {
  from: Time;
  until: Time;
  gpu_hours_lost: number;
  steps: { end: Time; gpus_out: number; gpu_hours_lost: number }[];
  causes: { signature: string; outages: number; gpu_hours_lost: number }[];
  returns: number;
  median_hours_to_repair: number | null;
  p90_hours_to_repair: number | null;
}

export interface Lemon {
  kind: "node" | "part";
  name: string;
  summary: string;
  evidence: { node: string }[];
}

export interface Repair {
  id: number;
  node: string;
  action: string;
  state: "awaiting-approval" | "waiting" | "running" | "succeeded" | "failed" | "cancelled";
  signature: string;
  component: Component;
  summary: string;
  gates: { name: string; passed: boolean; reason: string }[];
  approved_by: string;
  outcome: string;
  created: Time;
  gpu_hours: number;
  deadline: Time | null;
  proceeds: boolean;
}

export interface Choice {
  action: string;
  loses_data: boolean;
  successes: number;
  failures: number;
}

export interface Job {
  id: string;
  owner: string;
  gpus: number;
  started: Time;
  checkpointed: Time | null;
  checkpoint_local: boolean;
}

export interface Line {
  text: string;
  count?: number;
  detail?: string;
}

export interface Explanation {
  node: string;
  is_switch: boolean;
  state: NodeState;
  since: Time | null;
  because: string;
  waiting_for: string;
  until: Time | null;
  next: string;
  policy: string;
  ladder: string[];
  tried: string[];
  repair: Repair | null;
  loses_data: boolean;
  ticket: number | null;
  place: Place & Kind & { switch: string };
  signature: string;
  summary: string;
  meaning: string;
  component: Component;
  evidence: Line[];
  jobs: Job[];
  choices: Choice[];
  other_faults: { signature: string; summary: string }[];
  ticket_notice: string;
  revision: string;
}

export interface Approval extends Explanation {
  repair: Repair;
}

export interface Ticket extends Place {
  id: number;
  node: string;
  host: string | null;
  state: "open" | "done" | "cancelled";
  validation: TestState | null;
  signature: string;
  component: Component;
  summary: string;
  instructions: string;
  free_to_touch: boolean;
  notice: string;
  technician_called: boolean;
  remote: boolean;
  evidence: string[];
  tried: string[];
  runbook: string;
  rma: string;
  created: Time;
  ended: Time | null;
}

export interface Breaker {
  id: number;
  scope: string;
  state: "open" | "closed";
  cause: string;
  nodes: string[];
  opened: Time;
  last_fault: Time;
  quiet_at: Time;
  canary: string | null;
  canary_failed: boolean;
  closed: Time | null;
  outcome: string;
}

export interface Mute {
  signature: string;
  until: Time;
  actor: string;
  reason: string;
}

export interface Entry {
  id: number;
  node: string | null;
  time: Time;
  kind: string;
  actor: string;
  text: string;
  serial: string;
}

export interface Check {
  name: string;
  outcome: Outcome;
  detail: string;
}

export interface Part {
  component: Component;
  model: string;
  version: string;
  missing: boolean;
}

export interface Health {
  checks: Check[];
  parts: Part[];
  test_problems: string[];
  last_test: { suite: string; state: TestState; started: Time; outcome: string; results: Check[] } | null;
}

export interface Comparison {
  component: Component;
  suite: string;
  name: string;
  value: number;
  own_first: number | null;
  peers: number;
  peer_median: number | null;
  shortfall: string;
}

export interface Link {
  id: string;
  near: { device: string; name: string };
  far: { device: string; name: string };
  state: string;
  gbits: number;
  trouble: string;
  counters: string[];
}

export interface Fabric {
  surveyed: Time | null;
  switches: number;
  links: number;
  troubled_links: number;
  open_faults: number;
  nodes: number;
  nodes_covered: number;
  uplinks: number;
  uplinks_covered: number;
  running_test: number | null;
  problems: string[];
}

export interface FabricFault {
  id: number;
  state: string;
  switch: string;
  summary: string;
  waiting_for: string;
  opened: Time;
}

export interface FabricTest {
  id: number;
  state: TestState | "queued" | "inconclusive";
  reason: string;
  rounds: number;
  sweeps: number;
  created: Time;
  outcome: string;
  findings: { candidates: string[]; node: string | null; confidence: number; evidence: string[] }[];
  doubts: string[];
}

export interface Group {
  sweep: number;
  round: number;
  nodes: string[];
  verdict: Outcome;
  why: string;
  bus_gbytes: number | null;
  rails: number[];
}

export interface TestResults {
  groups: Group[];
  sizes: { bytes: number; usual: number | null; floor: number | null }[];
  profile: string;
}

export interface Sweep {
  id: number;
  result: { payloads: { collective: string; bytes: number; bus_gbytes: number }[] };
}

export interface Policy {
  settings: { key: string; value: string; default: string | null }[];
  overrides: { name: string; settings: { key: string; value: string; fleet: string | null }[] }[];
  actions: string[];
  text: string;
}

export interface Trust {
  signature: string;
  action: string;
  successes: number;
  failures: number;
  lower_bound: number;
  earned: boolean;
}

export type Measure =
  | "gpu_hours_lost"
  | "jobs_interrupted"
  | "hours_to_repair"
  | "repairs"
  | "failed_repairs"
  | "data_losing_repairs"
  | "tickets"
  | "approvals_asked"
  | "faults_unrepaired";

export interface Replayed extends Record<Measure, number> {
  name: string;
  intervals: Record<Measure, [number, number]>;
}

export interface Replay {
  generated: boolean;
  faults: number;
  nodes: number;
  days: number;
  seeds: number;
  assumptions: string[];
  notes: string[];
  policies: Replayed[];
}

export interface Assessment {
  verdict: string;
  notes: string[];
  text: string;
  diagnoses: {
    signature: string;
    verdict: string;
    node: string | null;
    component: Component;
    ranks: number[];
    summary: string;
    explanation: string;
    next_step: string;
    ladder: string[];
    evidence: Line[];
  }[];
  ignored: (Line & { why: string })[];
}
