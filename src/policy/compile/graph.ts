/** Patterns as one nondeterministic automaton, in which they share both their beginnings and their endings. */
import type { Label } from './labels';
import { isWildcard, keyOf, SLASH, type Step } from './steps';

export interface Pattern {
  /** A member of `enum start`. */
  start: number;
  steps: Step[];
  /** What a match adds. */
  label: Label;
  /** What a directory adds if it lies part of the way through the pattern. */
  below?: Label;
  /** Names the pattern in an error. */
  source: string;
}

/** Taken on any byte from `low` to `high`. */
export interface Edge {
  low: number;
  high: number;
  to: Node;
}

export interface Node {
  id: number;
  edges: Edge[];
  /** Nodes reached without reading a byte. */
  free: Node[];
  /** The bytes on which the node leads to itself. */
  loop?: 'star' | 'anything';
  passing: Label[];
  final: Label[];
  below: Label[];
}

interface Trie {
  /** Every node comes before those it leads to. */
  nodes: Node[];
  branches: Map<number | string, Branch>;
}

/** What one step adds: the node at which it ends, and the others that are live after it. */
interface Branch {
  end: Node;
  live: Node[];
}

/** The first node of each start that has a pattern. */
export function buildGraph(patterns: Pattern[]): Map<number, Node> {
  const trie: Trie = { nodes: [], branches: new Map() };
  const roots = new Map<number, Node>();
  for (const pattern of patterns) {
    const root = roots.get(pattern.start) ?? addNode(trie);
    roots.set(pattern.start, root);
    insert(trie, root, pattern);
  }
  mergeEndings(trie.nodes);
  return roots;
}

function insert(trie: Trie, root: Node, { steps, label, below }: Pattern): void {
  const last = steps.at(-1);
  const open = typeof last === 'object' && last.kind === 'anything';
  let entered = steps.findIndex(isWildcard) !== 0;
  let node = root;
  for (const step of open ? steps.slice(0, -1) : steps) {
    const key = typeof step === 'number' ? node.id * 256 + step : `${node.id} ${keyOf(step)}`;
    let branch = trie.branches.get(key);
    if (!branch) trie.branches.set(key, (branch = addBranch(trie, node, step)));
    entered ||= step !== SLASH && !isWildcard(step);
    const mayFollowSlash = step === SLASH || typeof step !== 'number';
    for (const live of branch.live) {
      if (entered && mayFollowSlash && below !== undefined) live.below.push(below);
    }
    node = branch.end;
  }
  (open ? node.passing : node.final).push(label);
}

function addBranch(trie: Trie, from: Node, step: Step): Branch {
  if (typeof step === 'number') {
    const end = addNode(trie);
    from.edges = from.edges.concat({ low: step, high: step, to: end });
    return { end, live: [end] };
  }
  if (step.kind === 'choice') {
    const chains = step.sequences.map((ranges) => ({
      ranges,
      nodes: [from, ...ranges.slice(1).map(() => addNode(trie))],
    }));
    const end = addNode(trie);
    for (const { ranges, nodes } of chains) {
      ranges.forEach(([low, high], at) => nodes[at]?.edges.push({ low, high, to: nodes[at + 1] ?? end }));
    }
    return { end, live: [end] };
  }
  const loop = addNode(trie, step.kind === 'star' ? 'star' : 'anything');
  from.free.push(loop);
  if (step.kind !== 'segments') return { end: loop, live: [loop] };
  const end = addNode(trie);
  from.free.push(end);
  loop.edges.push({ low: step.separator, high: step.separator, to: end });
  return { end, live: [loop, end] };
}

function addNode({ nodes }: Trie, loop?: Node['loop']): Node {
  const node = { id: nodes.length, edges: [], free: [], loop, passing: [], final: [], below: [] };
  nodes.push(node);
  return node;
}

/** Makes nodes that have the same future one node, so that equivalent positions become the same state. */
function mergeEndings(nodes: Node[]): void {
  const byFuture = new Map<string, Node>();
  const merged = [...nodes];
  for (const node of nodes.toReversed()) {
    for (const edge of node.edges) edge.to = merged[edge.to.id] ?? edge.to;
    node.free = node.free.map((to) => merged[to.id] ?? to);
    let future = `${node.loop} ${node.below.length > 0} ${node.passing.join()} ${node.final.join()}`;
    for (const { low, high, to } of node.edges) future += ` ${low}-${high}:${to.id}`;
    for (const to of node.free) future += ` ${to.id}`;
    const twin = byFuture.get(future);
    if (twin) merged[node.id] = twin;
    else byFuture.set(future, node);
  }
}
