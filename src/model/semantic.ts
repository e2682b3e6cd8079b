/** What the decoders tell a session, and what rules see of it. */
import type { IntentClass, SemanticContent } from './events';

/** An agent can write its own transcript, so only the wire is evidence. */
export type Source = 'wire' | 'transcript';

/** What was settled about a call or message when it was heard. Rules are named by `keyOf`. */
export interface Standing {
  /** The rules that apply only sometimes, and do now: those whose rate is reached, and the decision provider's. */
  due: string[] | 'all';
  /** Why the provider refuses it. */
  objection?: string;
  /** The Ask rule that a grant has lifted, or else the id of the approval that it raised. */
  granted?: string;
  approval?: string;
}

/** A tool call, as rules see it. */
export interface Call {
  /** The tool, and then those that its program calls. */
  tools: string[];
  /** Their classes, the widest first. */
  intents: IntentClass[];
  /** Nothing is known of the tool, or of one that its program calls. */
  unclassified?: true;
  /** The vendor's server runs it. */
  hosted?: true;
  standing?: Standing;
  provider?: string;
}

/** What a tool call says that it will touch. */
export interface Clues {
  /** Shell text, or a program and its arguments. */
  commands: string[];
  /** As the call gives them: they may be relative. */
  paths: string[];
  hosts: string[];
}

export interface Heard {
  content: SemanticContent;
  source: Source;
  pid: number;
  /** Monotonic clock. */
  timeNs: number;
  /** A transcript told this first, so it is not exported again. It still counts as evidence. */
  repeated: boolean;
  /** For a tool call. */
  tool?: { call: Call; clues: Clues };
  /** For a call of a tool that is not the agent's own: the SHA-256 of its descriptor, if that was seen. */
  descriptor?: string;
  /** For a prompt on the wire: the part that neither the agent nor the model seems to have written. */
  typed?: string;
}
