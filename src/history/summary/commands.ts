/** The commands that a session ran, and the programs that they came to. */
import { basename } from 'node:path';
import type { Action, SemanticEvent, SyscallEvent, ToolUse } from '../../model/events';
import { subjectOfCall } from '../../model/record-words';
import { commandLine } from '../../model/wording';
import { innerCalls } from '../../sensors/tools/program';
import { Tallies } from './tallies';

const COMMAND_LIMIT = 512;
const SHELL = /^(ba|da|z|k|a|fi)?sh$/;

/** A call that is a program, as Codex's are, stands for the commands that are written out in it. */
function commandOf(use: ToolUse): string {
  const inner = innerCalls(use.name, use.input ?? {})?.flatMap(({ input: { cmd } }) =>
    typeof cmd === 'string' ? cmd : [],
  );
  return inner?.join('\n') || subjectOfCall(use);
}

export class Commands {
  readonly programs = new Tallies();
  private readonly ofCalls = new Tallies();
  private readonly ofShells = new Tallies();
  /** The calls that are to run something, and have not been seen to. */
  private readonly asked = new Map<string | undefined, string>();
  /** Processes that belong to a command which is listed already. */
  private readonly within = new Set<number>();
  private begun = false;

  /** What the model asked for says more than the shell's pipelines do, and leaves out the agent's own chores. */
  list(): Tallies {
    return this.ofCalls.isEmpty() ? this.ofShells : this.ofCalls;
  }

  hear({ tool_use: use }: SemanticEvent): void {
    if (!use || (use.intent_class ?? 'exec') !== 'exec') return;
    this.asked.set(use.id, commandOf(use).slice(0, COMMAND_LIMIT) || use.name);
  }

  /** A call that the agent or its user declined starts no program. */
  join({ tool_use_id: id, effects }: Action): void {
    const command = this.asked.get(id);
    if (command === undefined || !effects.some(({ operation }) => operation === 'exec')) return;
    this.asked.delete(id);
    this.ofCalls.add(command);
  }

  fork(parent: number, child: number): void {
    if (this.within.has(parent)) this.within.add(child);
    else this.within.delete(child);
  }

  /** Takes an exec that gave its process a new program. The first is the session's own command. */
  exec({ host_pid: pid, resource, argv = [] }: SyscallEvent): void {
    const name = basename(argv[0] ?? '') || basename(resource);
    this.programs.add(name);
    const isFirst = !this.begun;
    this.begun = true;
    if (isFirst || this.within.has(pid) || (SHELL.test(name) && /^(-|$)/.test(argv[1] ?? ''))) return;
    this.within.add(pid);
    this.ofShells.add((commandLine(argv) || resource).slice(0, COMMAND_LIMIT));
  }
}
