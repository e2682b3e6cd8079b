/** What a test works with: a site, its daemon, its user's files, and processes in and out of sessions. */
import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { packagePath } from '../../src/model/package-path';
import { USERS_DIR } from '../../src/model/user-store';
import { connectDaemon, type Daemon, type DaemonOptions, hasDaemon, spawnDaemon } from './daemon';
import { type Puppet, puppetOf } from './puppet';
import { type Watched, watchSession } from './session';
import { createSite, inSite, type Placement, type Site, USER } from './site';
import { until } from './until';

/** How a session begins: found by its name at exec, or started by `agentknox run`. */
export type Mode = 'detected' | 'run';

export type Session = Puppet & Watched;

export interface SessionOptions extends Placement {
  /** For a detected session, the name that the agent is started by. */
  name?: string;
  /** Options of `agentknox run`. */
  flags?: string[];
}

/** A policy's `spec`, whose selector defaults to every agent; or the whole text of a file. */
export type PolicySource = string | { rules?: object[]; [key: string]: unknown };

export class Lab {
  readonly home: string;
  /** A git repository in the home, and every process's working directory unless a test names another. */
  readonly workspace: string;
  readonly act: string;
  readonly stateDir: string;
  readonly policyDir: string;
  readonly scope: string;
  /** Set by `start`. */
  daemon!: Daemon;
  private readonly children = new Set<ChildProcessWithoutNullStreams>();

  constructor(readonly site: Site) {
    this.home = join(site.dir, 'home');
    this.workspace = join(this.home, 'project');
    this.act = join(site.dir, 'bin/act');
    this.stateDir = join(site.dir, 'state');
    this.policyDir = join(site.dir, 'policies');
    this.scope = join(site.cgroup, 'scope');
  }

  /** Connects to the daemon, starting it if none runs. After `daemon.stop`, this is a restart on the same state. */
  async start(options: DaemonOptions = {}): Promise<Daemon> {
    if (!hasDaemon(this.site)) spawnDaemon(this.site, options);
    const expected = options.expected ?? (options.config?.enforcerBackend as string | undefined);
    this.daemon = await connectDaemon(this.site, expected);
    return this.daemon;
  }

  /** Replaces the policy folder's files, one for each source. The daemon watches it, so no file is ever missing. */
  writePolicy(...sources: PolicySource[]): void {
    const stale = new Set(fs.readdirSync(this.policyDir));
    sources.forEach((source, index) => {
      const document = (spec: object) => ({
        kind: 'AgentKnoxPolicy',
        metadata: { name: `policy-${index}` },
        spec: { selector: ['*'], ...spec },
      });
      const text = typeof source === 'string' ? source : stringify(document(source), { aliasDuplicateObjects: false });
      const [name, draft] = [`${String(index).padStart(2, '0')}.yaml`, join(this.site.dir, 'policy-draft')];
      fs.writeFileSync(draft, text);
      fs.renameSync(draft, join(this.policyDir, name));
      stale.delete(name);
    });
    for (const name of stale) fs.rmSync(join(this.policyDir, name), { recursive: true });
  }

  /** The same, and waits until they are in force. */
  async policy(...sources: PolicySource[]): Promise<void> {
    this.writePolicy(...sources);
    const { diagnostics } = await this.daemon.client.reload();
    const errors = diagnostics.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Error(errors.map(({ text }) => text).join('\n'));
  }

  /** Makes a directory, and any parent, that the test user owns. A relative path is in the home. */
  mkdir(path: string): string {
    const absolute = resolve(this.home, path);
    if (fs.existsSync(absolute)) return absolute;
    this.mkdir(dirname(absolute));
    fs.mkdirSync(absolute, { mode: 0o755 });
    fs.chownSync(absolute, USER.uid, USER.uid);
    return absolute;
  }

  /** Writes a file that the test user owns, and no session wrote. A relative path is in the home. */
  write(path: string, content: string | Buffer = '', mode = 0o644): string {
    const absolute = resolve(this.home, path);
    this.mkdir(dirname(absolute));
    fs.writeFileSync(absolute, content);
    fs.chownSync(absolute, USER.uid, USER.uid);
    fs.chmodSync(absolute, mode);
    return absolute;
  }

  /** A copy of `act` under another name. */
  program(path: string): string {
    return this.write(path, fs.readFileSync(this.act), 0o755);
  }

  /** How the test runner reaches a path that is private to the lab, such as one in /run, /tmp or /etc. */
  inside(path: string): string {
    return `/proc/${this.site.holder}/root${path}`;
  }

  /** Starts any program in the lab: as the test user, in the daemon's scope and in no session, by default. */
  spawn(argv: string[], placement: Placement = {}): ChildProcessWithoutNullStreams {
    const { file, args, env } = inSite(this.site, argv, { cwd: this.workspace, ...placement });
    const child = spawn(file, args, { env });
    this.children.add(child);
    child.on('exit', () => this.children.delete(child));
    return child;
  }

  /** Takes charge of a command line that ends up running `act serve`. */
  puppet(argv: string[], placement: Placement = {}): Promise<Puppet> {
    return puppetOf(this.spawn(argv, placement), this.act);
  }

  /** The control: the same user in the same cgroup, in no session. */
  outside(placement: Placement = {}): Promise<Puppet> {
    return this.puppet([this.act, 'serve'], placement);
  }

  /** A session whose agent is a puppet. It is armed, and its files are marked, when this resolves. */
  async session(mode: Mode, { name = 'claude', flags = [], ...placement }: SessionOptions = {}): Promise<Session> {
    const agent = join(this.site.dir, 'agents', mode === 'run' ? 'command' : name);
    if (!fs.existsSync(agent)) fs.copyFileSync(this.act, agent);
    const kept = Object.keys(placement.env ?? {}).flatMap((variable) => ['--env', variable]);
    const launcher = mode === 'run' ? ['agentknox', 'run', ...kept, ...flags, '--'] : [];
    const puppet = await this.puppet([...launcher, agent, 'serve'], placement);
    return { ...puppet, ...(await this.watch(puppet.pid)) };
  }

  /** The session whose root is this process, once it is active. */
  watch(rootPid: number): Promise<Watched> {
    return watchSession(() => this.daemon, rootPid);
  }

  /** Kills what `spawn` started, everything else in the daemon's scope, and whatever was left unguarded. */
  async killAll(): Promise<void> {
    const cgroups = [this.scope, join(this.site.cgroup, 'unguarded')];
    for (const cgroup of cgroups) fs.writeFileSync(join(cgroup, 'cgroup.kill'), '1');
    for (const child of this.children) child.kill('SIGKILL');
    const isEmpty = (cgroup: string) => fs.readFileSync(join(cgroup, 'cgroup.events'), 'utf8').includes('populated 0');
    await until('the scope to empty', () => this.children.size === 0 && cgroups.every(isEmpty));
  }

  /** Kills every test process, forgets past runs, and leaves a home that holds only an empty repository. */
  async reset(): Promise<void> {
    await this.killAll();
    fs.rmSync(this.inside(USERS_DIR), { recursive: true, force: true, maxRetries: 5 });
    // Node cannot remove a tree that is deeper than PATH_MAX.
    execFileSync('find', [this.home, '-xdev', '-mindepth', '1', '-delete']);
    fs.chownSync(this.home, USER.uid, USER.uid);
    this.write('project/.git/HEAD', 'ref: refs/heads/main\n');
    for (const name of ['objects', 'refs/heads', 'hooks']) this.mkdir(`project/.git/${name}`);
  }
}

/** The text of a policy that ships in policies/. */
export function pack(file: string): string {
  return fs.readFileSync(packagePath('policies', file), 'utf8');
}

/** The texts of the default pack, in the order of loading. */
export function defaultPack(): string[] {
  return fs.readdirSync(packagePath('policies/default')).map((file) => pack(`default/${file}`));
}

/** The lab that all test files share, reset for this one. Call it once, at the top of the file. */
export function sharedLab(): Lab {
  if (!process.env.AGENTKNOX_TEST_SITE) throw new Error('jest did not run test/harness/global-setup.ts');
  const lab = new Lab(JSON.parse(process.env.AGENTKNOX_TEST_SITE));
  beforeAll(async () => {
    await lab.reset();
    await lab.start();
  });
  afterAll(async () => {
    await lab.killAll();
    lab.daemon?.disconnect();
  });
  return lab;
}

/** A lab of the caller's own, with no daemon until `start`. The caller must `close` it. */
export async function privateLab(): Promise<Lab & { close(): Promise<void> }> {
  const { site, remove } = await createSite();
  const lab = new Lab(site);
  await lab.reset();
  return Object.assign(lab, {
    async close() {
      lab.daemon?.disconnect();
      await remove();
    },
  });
}
