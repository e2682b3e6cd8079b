/** What the mock model needs from each vendor's API. */

/** A string as input is for a tool that takes free text. */
export interface ToolCall {
  tool: string;
  input: object | string;
  /** In the Responses API, the group that the tool is in. */
  namespace?: string;
}

export type Reply = (ToolCall & { id: string }) | { text: string };

/** One server-sent event, or one WebSocket message. */
export interface ModelEvent {
  name?: string;
  data: object | string;
}

export interface Dialect<Request> {
  path: RegExp;
  /** How events are sent, if not as server-sent events. */
  framing?: { type: string; frame(event: ModelEvent): Buffer };
  /** False for side requests, such as for a title. */
  offersTools(request: Request): boolean;
  /** What each tool call so far returned. */
  results(request: Request): string[];
  /** `id` is unique to this response. */
  stream(replies: Reply[], id: string): ModelEvent[];
}

/** The text in a tool's result, whatever blocks it is wrapped in. */
export function textOf(content: unknown): string {
  if (typeof content !== 'object' || content === null) return String(content);
  const parts = Object.entries(content).filter(([key]) => key !== 'type');
  return parts.map(([, part]) => textOf(part)).join('\n');
}

/** Real servers stream a few characters at a time. */
export function fragments(text: string): string[] {
  return text.match(/.{1,24}/gsu) ?? [];
}

/** An event whose name is repeated as the `type` of its data. */
export function typed(type: string, fields: object = {}): ModelEvent {
  return { name: type, data: { type, ...fields } };
}
