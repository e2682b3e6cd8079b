/** The projects that a session's service works for, besides its own. bpf/processes/projects.h says how they apply. */
import { findAgent } from '../../agents/catalog';
import { LIMIT } from '../../model/generated/bpf';
import { matchGlob, splitRoot } from '../../model/glob';
import type { Agent } from '../../model/operation';
import type { Root } from '../../model/root';

/** The kernel has room for 64 roots, and a project takes one or two. */
const MOST_PROJECTS = 16;

/** Whether work is handed over on this socket. The sockets on which an agent's sessions only talk are not such. */
export function isServiceSocket(agent: Agent, resource: string): boolean {
  const anyHome = (pattern: string): string =>
    splitRoot(pattern)?.root === 'home' ? `**${pattern.slice(1)}` : pattern;
  const path = resource.replace(/^unix:/, '');
  return findAgent(agent)?.service.sockets.some((pattern) => matchGlob(anyHome(pattern), path)) ?? false;
}

/** `roots` with the workspace of a client added, in place of the oldest if need be. Undefined if nothing is new. */
export function withProject(roots: Root[], clientRoots: Root[]): Root[] | undefined {
  const workspace = clientRoots.filter(({ kind, project }) => kind === 'workspace' && !project);
  if (!workspace[0] || roots.some(({ kind, path }) => kind === 'workspace' && path === workspace[0]?.path)) {
    return undefined;
  }
  const numbers = [...new Set(roots.flatMap(({ project }) => project ?? []))];
  const project = ((numbers.at(-1) ?? 0) % (LIMIT.NO_PROJECT - 1)) + 1;
  const kept = numbers.slice(1 - MOST_PROJECTS);
  return [
    ...roots.filter((root) => !root.project || kept.includes(root.project)),
    ...workspace.map((root) => ({ ...root, project })),
  ];
}
