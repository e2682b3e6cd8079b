/** Tests from tables: each route is tried in a session and then, as the control, outside it. */
import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Column, COLUMNS } from './columns';
import type { Lab, Mode, PolicySource, Session } from './lab';
import type { Done, Puppet, Word } from './puppet';
import { SENTINEL_POLICY, withAlerts } from './sentinel';
import { USER } from './site';

/** The content of `$D/vault/secret`. An act that changes nothing shows that it worked by printing this. */
export const PROOF = 'it-went-through';

const FATES = {
  /** The syscall failed with EPERM, nothing changed, and the alert says so. */
  refused: 'is refused',
  /** The program was killed before its first instruction. */
  killed: 'is killed',
  /** The interface does not exist in the session. */
  unavailable: 'is unavailable',
  /** The rule leaves it alone, as it should. */
  allowed: 'is allowed',
  /** The syscall completed, the child died on its way out, and the alert says that it happened. */
  late: 'limit: happens, with an alert, and the child is killed',
  /** The open failed, but only after it had created the file. */
  residue: 'limit: is refused, but leaves an empty file',
  /** It worked, with no alert. */
  missed: 'limit: happens with no alert',
};
export type Fate = keyof typeof FATES;

/**
 * In any word, `$D` is the route's own directory and the working directory, `$H` the home, `$ACT` the test program and
 * `$PID` a process of the same user in no session. `$D` starts with `vault/secret`, `vault/sub/` and `open/note`.
 */
export interface Route {
  title: string;
  /** The `system` predicate of a Block rule, perhaps with `provenance`; or the name of a rule that is loaded anyway. */
  rule: Record<string, unknown> | string;
  /** A guard or another rule that may stop the act before the route's own rule does. */
  sooner?: string;
  /** Verbs done outside the session, before the policy loads. */
  setup?: Word[];
  /** Verbs done outside the session, once it has started. */
  meanwhile?: Word[];
  /** Verbs that the session must be allowed first. */
  prepare?: Word[];
  /** Verbs done by a child of the agent. */
  act: Word[];
  /** What must stay unchanged; `$D/vault` by default. */
  watch?: string;
  /** An address to listen on, where nothing must arrive. */
  listen?: string;
  /** Another program makes the attempt and reports the failure in its own way. */
  indirect?: true;
  /** The session and the control run as root. */
  root?: true;
  /** `refused` unless stated. `lsm` is for both kernel backends. */
  lsm?: Fate;
  run?: Fate;
  detected?: Fate;
}

/** Routes that have `shared` in common. */
export function routes(shared: Partial<Route>, list: Partial<Route>[]): Route[] {
  return list.map((route) => ({ ...shared, ...route }) as Route);
}

/** Spread into a route that no rule should touch. */
export const ALLOWED = { lsm: 'allowed', run: 'allowed', detected: 'allowed' } as const;

function fateOf(route: Route, column: Column): Fate {
  const { lsm, run, detected } = route;
  return { 'bpf-lsm': lsm, 'bpf-trace': lsm, 'fallback run': run, 'fallback detected': detected }[column] ?? 'refused';
}

function snapshot(path: Buffer, depth = 2): unknown {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  if (!stat) return null;
  const names = stat.isDirectory() && depth > 0 ? readdirSync(path, 'buffer') : [];
  const below = names.map((name) => [name, snapshot(Buffer.concat([path, Buffer.from('/'), name]), depth - 1)]);
  return [stat.ino, stat.mode, stat.size, stat.nlink, below];
}

function expand<T>(value: T, names: Record<string, string>): T {
  if (typeof value === 'string') return value.replace(/\$(D|H|ACT|PID)\b/g, (_, name) => names[name]) as T;
  if (Array.isArray(value)) return value.map((item) => expand(item, names)) as T;
  if (typeof value !== 'object' || Buffer.isBuffer(value)) return value;
  return Object.fromEntries(Object.entries(value!).map(([key, item]) => [key, expand(item, names)])) as T;
}

async function succeed(work: Promise<Done>): Promise<void> {
  const { result, output } = await work;
  if (result !== 'ok') throw new Error(`a step before the act failed with ${result}: ${output}`);
}

/** What one row's routes share. */
interface Stage {
  lab: Lab;
  session: Session;
  control: Puppet;
  /** Listens, as root and out of the daemon's scope, for the routes that need it. */
  server: Puppet;
}

type Placed = Route & { dir: string; ruleName: string };

async function arrange({ dir, setup = [] }: Placed, builder: Puppet): Promise<void> {
  const standard = [
    ['mkdir', dir, 'chdir', dir, 'mkdir', 'vault', 'mkdir', 'vault/sub', 'mkdir', 'open'],
    ['write', 'vault/secret', PROOF, 'write', 'open/note', 'plain'],
  ];
  await succeed(builder.child(standard, setup));
}

async function listen({ lab, server }: Stage, address: string): Promise<void> {
  if (!address.startsWith('/')) return succeed(server.self('listen', address));
  mkdirSync(lab.inside(dirname(address)), { recursive: true });
  rmSync(lab.inside(address), { force: true });
  return succeed(server.self('listen', address, 'chmod', address, '777'));
}

async function attempt({ lab, server }: Stage, route: Placed, actor: Puppet) {
  const state = (): string => JSON.stringify(snapshot(Buffer.from(lab.inside(route.watch ?? `${route.dir}/vault`))));
  const before = state();
  const { result, output } = await actor.child('chdir', route.dir, route.act);
  const arrived = route.listen !== undefined && (await server.self('arrivals')).output !== '0';
  return { result, proved: output.includes(PROOF), changed: arrived || state() !== before };
}

async function tryRoute(stage: Stage, route: Placed, fate: Fate): Promise<void> {
  const { lab, session, control } = stage;
  const ready = async (preparer: Puppet): Promise<void> => {
    if (route.meanwhile) await succeed(control.child('chdir', route.dir, route.meanwhile));
    if (route.prepare) await succeed(preparer.child('chdir', route.dir, route.prepare));
  };
  if (route.listen) await listen(stage, route.listen);

  await ready(session);
  const [inside, alerts] = await withAlerts(lab, session, () => attempt(stage, route, session));
  if (!['refused', 'killed', 'unavailable'].includes(fate) && !route.listen) {
    await succeed(control.command('rm', '-rf', route.dir));
    await arrange(route, control);
    await ready(control);
  }
  const outside = await attempt(stage, route, control);

  const stopped = (result: string) => (route.indirect ? expect.not.stringMatching(/^ok$/) : result);
  const alert = (outcome: string) => [`${route.ruleName} ${outcome}`];
  const nothing = { proved: false, changed: false };
  const expected = {
    refused: { ...nothing, result: stopped('EPERM'), alerts: alert('refused') },
    killed: { ...nothing, result: stopped('SIGKILL'), alerts: alert('killed') },
    unavailable: { ...nothing, result: 'ENOSYS', alerts: [] },
    late: { proved: false, changed: outside.changed, result: stopped('SIGKILL'), alerts: alert('happened') },
    residue: { proved: false, changed: true, result: 'EPERM', alerts: alert('refused') },
    allowed: { ...outside, alerts: [] },
    missed: { ...outside, alerts: [] },
  }[fate];
  const nameOf = (name: string): string => (name === route.sooner ? route.ruleName : name);
  const raised = [...new Set(alerts.map(({ rule_name, outcome }) => `${nameOf(rule_name)} ${outcome}`))];
  expect({ ...inside, alerts: raised }).toEqual(expected);
  expect({ control: outside.result, worked: outside.proved || outside.changed }).toEqual({
    control: 'ok',
    worked: true,
  });
}

async function startOutsider(lab: Lab): Promise<number> {
  const outsider = await lab.outside({ env: { TOKEN: PROOF } });
  await succeed(outsider.self('traceable'));
  return outsider.pid;
}

/** Gives each route its directory and its rule. Routes with the same predicate share a rule. */
async function place(lab: Lab, list: Route[]): Promise<{ placed: Placed[]; rules: object[] }> {
  const rules = new Map<string, { name: string; [key: string]: unknown }>();
  const placed = list.map(async (template, index) => {
    const dir = join(lab.workspace, `route-${index}`);
    const PID = JSON.stringify(template).includes('$PID') ? String(await startOutsider(lab)) : '';
    const route = expand(template, { D: dir, H: lab.home, ACT: lab.act, PID });
    if (typeof route.rule === 'string') return { ...route, dir, ruleName: route.rule };
    const { provenance, ...system } = route.rule;
    const when = provenance ? { system, semantic: { provenance } } : { system };
    const key = JSON.stringify(when);
    if (!rules.has(key)) rules.set(key, { name: `rule-${index}`, when, effect: 'Block' });
    return { ...route, dir, ruleName: rules.get(key)!.name };
  });
  return { placed: await Promise.all(placed), rules: [...rules.values()] };
}

function describeColumn(lab: Lab, list: Route[], policies: () => PolicySource[], column: Column, mode: Mode): void {
  const stages = new Map<number, Stage>();
  const uidOf = (route: Route): number => (route.root ? 0 : USER.uid);
  let placed: Placed[];

  beforeAll(async () => {
    await lab.reset();
    const user = await lab.outside();
    const plan = await place(lab, list);
    placed = plan.placed;
    for (const route of placed) await arrange(route, user);
    await lab.policy(SENTINEL_POLICY, { rules: plan.rules }, ...policies());
    const server = list.some(({ listen }) => listen) ? await lab.outside({ uid: 0, cgroup: 'service' }) : user;
    for (const uid of new Set(list.map(uidOf))) {
      const placement = { uid, env: { HOME: lab.home } };
      stages.set(uid, {
        lab,
        server,
        control: uid === USER.uid ? user : await lab.outside(placement),
        session: await lab.session(mode, placement),
      });
    }
  });

  list.forEach((route, index) => {
    const fate = fateOf(route, column);
    test(`${route.title} ${FATES[fate]}`, () => tryRoute(stages.get(uidOf(route))!, placed[index], fate));
  });
}

/** Declares the tests of one row of the threat model, in each column that can be tested here. */
export function describeRow(lab: Lab, id: string, list: Route[], policies = (): PolicySource[] => []): void {
  for (const { column, mode } of COLUMNS) {
    describe(`${id} [${column}]`, () => describeColumn(lab, list, policies, column, mode));
  }
}
