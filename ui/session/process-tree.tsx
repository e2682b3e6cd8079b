import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordedProcess } from '../../src/model/history';
import { type Abbreviate, count } from '../../src/model/wording';
import { Empty, Notice } from '../parts/notice';
import { WindowedList } from '../parts/windowed-list';

const DEEPEST = 12;

interface Branch {
  process: RecordedProcess;
  depth: number;
  children: Branch[];
}

/** Depth first. A process whose parent ran no program of its own hangs below the first one. */
export function treeOf(processes: RecordedProcess[]): { rows: Branch[]; depths: Map<number, number> } {
  const latest = new Map<number, Branch>();
  let root: Branch | undefined;
  for (const process of processes) {
    const parent = latest.get(process.ppid) ?? root;
    const branch: Branch = { process, depth: parent ? parent.depth + 1 : 0, children: [] };
    parent?.children.push(branch);
    root ??= branch;
    latest.set(process.pid, branch);
  }
  const rows: Branch[] = [];
  for (let pending = root ? [root] : [], next; (next = pending.pop());) {
    rows.push(next);
    pending.push(...next.children.toReversed());
  }
  return { rows, depths: new Map([...latest].map(([pid, { depth }]) => [pid, depth])) };
}

interface Props {
  rows: Branch[];
  /** How many earlier processes have no row. */
  omitted: number;
  short: Abbreviate;
  pid?: number;
  onSelect(pid: number | undefined): void;
}

export function ProcessTree({ rows, omitted, short, pid, onSelect }: Props): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const candidates = rows.flatMap(({ process }, at) => (process.pid === pid ? [at] : []));
  const row = ({ process, depth }: Branch): JSX.Element => (
    <div class="event" title={process.command}>
      <span class="guides" style={{ '--depth': Math.min(depth, DEEPEST) }} />
      <code class={`text clip ${process.ended ? 'soft' : 'running'}`}>{short(process.command)}</code>
      <span class="actor">{process.pid}</span>
    </div>
  );
  if (rows.length === 0) return <Empty>The log shows no process being started.</Empty>;
  return (
    <>
      {omitted > 0 && (
        <Notice tone="info">
          {count(omitted)} earlier processes are not listed. The timeline has them all, under the operation exec.
        </Notice>
      )}
      <WindowedList
        label="Processes"
        total={rows.length}
        rowHeight={26}
        row={(index) => rows[index] && row(rows[index])}
        selected={candidates.find((at) => rows[at]?.process.event_id === chosen) ?? candidates[0]}
        onSelect={(index) => {
          const process = rows[index ?? -1]?.process;
          setChosen(process?.event_id);
          onSelect(process?.pid);
        }}
      />
      <footer>Select a process to see only its events and its children's.</footer>
    </>
  );
}
