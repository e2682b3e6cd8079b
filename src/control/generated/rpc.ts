// Written by `npm run generate` from proto/. Do not edit.

export interface AggregatorCalls {
  Ingest: { request: IngestRequest; response: IngestResponse };
  Query: { request: QueryRequest; response: QueryResponse };
  Sources: { request: SourcesRequest; response: SourcesResponse };
}

export interface FleetCalls {
  Search: { request: SearchRequest; response: SearchResponse };
  Hosts: { request: SourcesRequest; response: FleetReply };
  Sessions: { request: FleetSessionsRequest; response: FleetReply };
  FleetDashboard: { request: SourcesRequest; response: FleetReply };
}

export interface IngestRequest {
  source: string;
  events: Envelope[];
  log_id: string;
  numbers: string[];
  gaps: Gap[];
  heartbeat: Buffer;
}

export interface Gap {
  first: string;
  last: string;
}

export interface IngestResponse {
  accepted: number;
}

export interface QueryRequest {
  source: string;
  kind: string;
  since_unix_nano: string;
  limit: number;
}

export interface Record {
  source: string;
  kind: string;
  time_unix_nano: string;
  data: Buffer;
}

export interface QueryResponse {
  records: Record[];
}

export type SourcesRequest = { [field: string]: never };

export interface SourceStat {
  source: string;
  count: string;
  last_seen_unix_nano: string;
}

export interface SourcesResponse {
  sources: SourceStat[];
}

export interface SearchRequest {
  source: string;
  kind: string;
  since_unix_nano: string;
  limit: number;
  until_unix_nano: string;
  session: string;
  agent: string;
  rule: string;
  page: string;
  text: string;
  outcomes: string[];
}

export interface SearchResponse {
  records: Record[];
  next_page: string;
}

export interface FleetSessionsRequest {
  source: string;
  agent: string;
  limit: number;
  session: string;
}

export interface FleetReply {
  data: Buffer;
}

export interface ExportCalls {
  Recent: { request: RecentRequest; response: RecentResponse };
  ListSessions: { request: SessionsRequest; response: SessionsResponse };
  ListPolicies: { request: PoliciesRequest; response: PoliciesResponse };
}

export interface Envelope {
  kind: string;
  time_unix_nano: string;
  data: Buffer;
}

export interface StreamRequest {
  kinds: string[];
}

export interface RecentRequest {
  kind: string;
  limit: number;
}

export interface RecentResponse {
  events: Envelope[];
}

export type SessionsRequest = { [field: string]: never };

export interface SessionsResponse {
  sessions: Buffer[];
}

export interface PoliciesRequest {
  all: boolean;
}

export interface PoliciesResponse {
  summaries: Buffer;
}

export interface ControlCalls {
  Status: { request: StatusRequest; response: Reply };
  Inspect: { request: SessionRequest; response: Reply };
  Kill: { request: SessionRequest; response: Reply };
  Untaint: { request: SessionRequest; response: Reply };
  Quarantine: { request: SessionRequest; response: Reply };
  Release: { request: SessionRequest; response: Reply };
  Charts: { request: StatusRequest; response: Reply };
  Dashboard: { request: StatusRequest; response: Reply };
  Approvals: { request: StatusRequest; response: Reply };
  Approve: { request: ApproveRequest; response: Reply };
  Attend: { request: AttendRequest; response: Reply };
  Deny: { request: IdRequest; response: Reply };
  Revoke: { request: IdRequest; response: Reply };
  Issue: { request: IssueRequest; response: Reply };
  Redeem: { request: RedeemRequest; response: Reply };
  Reload: { request: ReloadRequest; response: Reply };
  Audit: { request: AuditRequest; response: Reply };
  Expand: { request: SessionRequest; response: Reply };
  Launch: { request: LaunchRequest; response: Reply };
  Wait: { request: SessionRequest; response: Reply };
}

export interface Reply {
  data: Buffer;
}

export type StatusRequest = { [field: string]: never };

export interface AuditRequest {
  action: string;
  session: string;
  limit: number;
}

export type ReloadRequest = { [field: string]: never };

export interface SessionRequest {
  id: string;
}

export interface IdRequest {
  id: string;
}

export interface ApproveRequest {
  id: string;
  scope: string;
  seconds: number;
  uses: number;
}

export interface IssueRequest {
  session: string;
  scope: string;
  seconds: number;
  uses: number;
  rule: string;
  action: Buffer;
}

export interface RedeemRequest {
  session: string;
  token: string;
}

export interface AttendRequest {
  session: string;
  away: boolean;
}

export interface LaunchRequest {
  pid: number;
  seccomp_fd?: number;
  agent: string;
  workspace: string;
  more_workspaces: string[];
  parent_pid: number;
}

export interface HistoryCalls {
  RecordedSessions: { request: HistoryRequest; response: Reply };
  Story: { request: HistoryRequest; response: Reply };
  Summary: { request: HistoryRequest; response: Reply };
  Explain: { request: HistoryRequest; response: Reply };
  PolicyVersion: { request: HistoryRequest; response: Reply };
  Allow: { request: HistoryRequest; response: Reply };
  Page: { request: PageRequest; response: Reply };
}

export interface PageRequest {
  name: string;
  body: Buffer;
}

export interface HistoryRequest {
  id: string;
  kinds: string[];
}

export interface WorkerCalls {
  OwnSession: { request: WorkerRequest; response: Reply };
  OwnRefusals: { request: WorkerRequest; response: Reply };
  Predict: { request: WorkerRequest; response: Reply };
  RequestApproval: { request: WorkerRequest; response: Reply };
}

export interface WorkerRequest {
  action: Buffer;
  note: string;
  limit: number;
}
