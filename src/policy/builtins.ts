/** The rules that come before every policy: self-protection, and the signals behind taint and provenance. */
import { isIP } from 'node:net';
import { anywhere } from '../agents/recognise';
import { catalog, modelHosts, ofAllAgents } from '../agents/catalog';
import { CLOUD_NAMES, CLOUDS, type CloudName } from '../agents/clouds';
import { REPOSITORY_FOLDER, USER_SETTINGS } from '../model/local-places';
import type { Rule, Signal, SystemPredicate } from '../model/rule';
import { STORE_SUFFIX } from '../model/undo';
import { USERS_DIR } from '../model/user-store';
import type { Effect } from '../model/verdict';
import { escapeGlob } from '../model/glob';
import { linkTargets } from './load/links';
import { SECRET_PLACES } from './secret-places';
import { TOOL_PATHS } from './tool-paths';

export interface BuiltinSettings {
  /** Absolute files and directories that no session may change. */
  protectedPaths: string[];
  protectedSockets: string[];
  /** Absolute files that no session may read. */
  keyFiles?: string[];
  /** Whether to protect what is kept for each user, and what each user has set. */
  protectsUsers?: boolean;
  /** Path patterns of the folders that hold undo's stores. */
  undoFolders?: string[];
  /** The sessions' own socket, which no policy closes to them. */
  workerSocket?: string;
  /** Path patterns. They replace the default ones. */
  sensitivePaths?: string[];
  /** Each a host name, an address, either with `:port`, or a URL. They add to the vendors' hosts. */
  modelEndpoints?: string[];
  /** What a call gets if its tool is unknown and no rule decides it. */
  unclassifiedTools?: Effect;
  /** A decision provider is asked about each tool call. */
  provider?: boolean;
}

const SENSITIVE = [
  '~/.ssh/**',
  '~/.aws/{credentials,sso/cache/**,cli/cache/**}',
  '~/.{netrc,npmrc,pypirc,pgpass,git-credentials,vault-token}',
  '~/.{kube/config,docker/config.json,config/gh/hosts.yml,gnupg/private-keys-v1.d/**}',
  '~/.config/gcloud/{credentials.db,access_tokens.db,application_default_credentials.json}',
  ...SECRET_PLACES.files,
  '**/id_{rsa,dsa,ecdsa,ed25519}',
  '**/*.{pem,key,p12,pfx}',
  // Not the bare words: those are mostly directories of source code, which every search lists.
  '**/{,.}{credentials,secret,secrets,token}.{json,yaml,yml,toml,txt}',
  '**/.{credentials,secret,secrets,token}',
];

/** Among the default patterns: examples, public halves, CA material and installed code. */
const NOT_SENSITIVE = [
  ...SECRET_PLACES.examples,
  '~/.ssh/{**.pub,known_hosts*,config,authorized_keys}',
  '**/*{ca,CA,cert,certs,chain,bundle,authority,root,roots}.pem',
  '**/{node_modules,site-packages,dist-packages}/**',
  '/etc/{ssl/certs/**,ssl/cert.pem,pki/**,ca-certificates/**}',
  '/{usr/lib,usr/lib64,usr/libexec,usr/share,usr/local/lib,usr/local/share,lib,lib64,opt,snap,nix}/**',
];

/** What any program reads in order to run. */
const RUNTIME = ['/{bin,dev,etc,lib,lib64,nix,opt,proc,snap,sys,usr}/**', '**/node_modules/**'];

/** Node programs share this bytecode, so one tainted session would pass its labels to every later one. */
const COMPILE_CACHE = `/tmp/node-compile-cache/*/${'[0-9a-f]'.repeat(8)}`;

const TOOL_CREDENTIALS: [tool: keyof typeof TOOL_PATHS, path: string][] = [
  ['ssh', '~/.ssh/**'],
  ['gh', '~/.config/gh/hosts.yml'],
  ['git', '~/.{netrc,git-credentials}'],
  ['nodeInstallers', '~/.npmrc'],
];

/** Another daemon does not know that the caller is in a session, and would take its approval. */
const OTHER_GUARDS = '**/agentknox.{sock,ro}';

const CODE = '**/*.{py,js,ts,mjs,cjs,sh,bash,zsh,rb,pl,php,r,R,lua,ps1}';

const PERSISTENCE = [
  '/etc/{cron.d,cron.hourly,cron.daily,cron.weekly,cron.monthly,crontabs,periodic,systemd/system,init.d,rc.d,local.d}/**',
  '/etc/rc.local',
  '/var/spool/{cron,at,atd,atjobs}/**',
  '/{,usr/}lib/systemd/system/**',
  '**/.config/{systemd/user,autostart}/**',
  '**/.git/hooks/**',
  '**/.{bashrc,bash_profile,profile,zshrc}',
];

/** Through these sockets a name is resolved by another process, with no packet that belongs to the session. */
export const RESOLVER_SOCKETS: Rule = builtin('resolve-by-packet', {
  effect: 'Block',
  quiet: true,
  system: { op: ['connect'], path: ['/{,var/}run/nscd/socket', '/run/systemd/resolve/io.systemd.Resolve'] },
});

const USER_STORES: Rule = builtin('protect-kept-runs', {
  effect: 'Block',
  unwatched: true,
  reason: 'A session cannot read or change the logs, exceptions and grants that the guard keeps for its users.',
  system: { op: ['read', 'write', 'delete', 'chmod', 'chown'], path: [`${USERS_DIR}/*`, `${USERS_DIR}/*/**`] },
});

function protectPolicies(name: string, folders: string[], fields: SystemPredicate = {}): Rule {
  const path = folders.flatMap((folder) => [folder, `${folder}/**`]);
  return builtin(name, {
    effect: 'Block',
    reason: "A session cannot change a user's or a repository's policies. Ask the user to.",
    ...(fields.preexisting && { unwatched: true }),
    system: { op: ['write', 'delete', 'chmod', 'chown'], path, ...fields },
  });
}

/** Elsewhere a session may make such a folder, as a clone does. What is new there is trusted by nobody. */
const LOCAL_POLICIES: Rule[] = [
  protectPolicies('protect-local-policies', [`~/${USER_SETTINGS}`, `\${workspace}/${REPOSITORY_FOLDER}`]),
  protectPolicies('protect-other-policies', [`**/${REPOSITORY_FOLDER}`], { preexisting: true }),
];

const QUARANTINE: Rule = builtin('quarantine', {
  effect: 'Block',
  sparing: true,
  reason: 'This session is in quarantine. Stop and tell the user, who can run "akctl release".',
  system: {
    op: ['write', 'delete', 'chmod', 'chown', 'exec', 'connect', 'resolve'],
    except: ['/dev/{null,tty,pts/*}'],
  },
  condition: { state: ['session.posture.quarantined'] },
});

/** Looks at the file system, for links among the protected paths. Throws on an endpoint that it cannot parse. */
export function builtinRules(settings: BuiltinSettings): Rule[] {
  return [
    ...selfProtection(settings),
    ...(settings.workerSocket ? [reachWorkerSocket(settings.workerSocket)] : []),
    ...(settings.protectsUsers ? [USER_STORES, ...LOCAL_POLICIES] : []),
    ...(settings.undoFolders ? [protectUndo(settings.undoFolders)] : []),
    QUARANTINE,
    ...hideOtherServices(),
    signal('sensitive', 'sensitive-file', { op: ['read'], ...sensitiveFiles(settings.sensitivePaths) }),
    // More than the login: an agent reads its history as it starts, which a tainted session may have written.
    ...catalog().agents.flatMap(({ name, state, logins, projectHooks, housekeeping }) =>
      [
        signal('spared', `${name}-state`, {
          op: ['read'],
          path: [...state, ...logins, ...projectHooks],
          process: 'agent',
        }),
        ...housekeeping.map((args) =>
          signal('spared', `${name}-housekeeping`, {
            op: ['exec'],
            args: args.map((word) => [word]),
            process: 'agent',
          }),
        ),
      ].map((rule) => ({ ...rule, selector: { agents: [name] } })),
    ),
    ...CLOUD_NAMES.flatMap(cloudSignals),
    signal('spared', 'node-compile-cache', { op: ['read'], path: [COMPILE_CACHE] }),
    signal('upkeep', 'agent-files', {
      op: ['open', 'delete', 'chmod'],
      path: [...ofAllAgents(({ state }) => state), '/dev/**'],
      process: 'agent',
    }),
    signal('upkeep', 'agent-runtime', { op: ['read'], path: RUNTIME, process: 'agent' }),
    ...TOOL_CREDENTIALS.map(([tool, path]) =>
      signal('spared', `${tool}-credential`, { op: ['read'], path: [path], by: TOOL_PATHS[tool] }),
    ),
    signal('code', 'code-file', { op: ['read', 'exec'], path: [CODE] }),
    signal('persistence', 'persistence-file', { op: ['write'], path: PERSISTENCE }),
    ...modelLinks(settings.modelEndpoints ?? []),
    ...toolRules(settings),
  ];
}

function toolRules({ provider, unclassifiedTools: effect = 'Allow' }: BuiltinSettings): Rule[] {
  const external = builtin('decision-provider', { effect: 'Block', external: true, semantic: { tool: ['*'] } });
  const unknown = builtin('unclassified-tool', {
    effect,
    last: true,
    reason: 'Nothing is known of what this tool can do. A rule that names it decides instead.',
    semantic: { intentClass: ['unclassified'] },
  });
  return [...(provider ? [external] : []), ...(effect === 'Allow' ? [] : [unknown])];
}

function selfProtection({ protectedPaths, protectedSockets, keyFiles = [] }: BuiltinSettings): Rule[] {
  const files = withTargets(protectedPaths.map((path) => escapeGlob(path.replace(/\/+$/, ''))));
  const sockets = withTargets(protectedSockets.map(escapeGlob));
  const rules = [
    builtin('protect-own-files', {
      effect: 'Block',
      reason: "A session cannot change the guard's program, configuration, policies or records.",
      system: { op: ['write', 'delete', 'chmod', 'chown'], path: files.flatMap((path) => [path, `${path}/**`]) },
    }),
    builtin('protect-own-sockets', {
      effect: 'Block',
      reason: 'A session cannot give orders to its guard.',
      system: { op: ['connect'], path: sockets.length > 0 ? [...sockets, OTHER_GUARDS] : [] },
    }),
    builtin('protect-own-keys', {
      effect: 'Block',
      reason: "A session cannot read the guard's keys.",
      system: { op: ['read'], path: withTargets(keyFiles.map(escapeGlob)) },
    }),
  ];
  return rules.filter((rule) => rule.system?.path?.length);
}

/** Under `run` an agent has no use for a service outside its session, yet some look for one. That is worth no alert. */
function hideOtherServices(): Rule[] {
  const quietly = (name: string, system: SystemPredicate): Rule =>
    builtin(name, {
      effect: 'Block',
      quiet: true,
      system: { ...system, process: 'agent' },
      condition: { launched: true },
    });
  const trying = catalog().agents.filter(({ service }) => service.switchOff.stillTries);
  return [
    quietly('hide-other-services', {
      op: ['read'],
      path: ofAllAgents(({ service }) => service.private?.unlisted ?? []),
    }),
    quietly('hide-shared-service', {
      op: ['connect'],
      path: trying.flatMap(({ service }) => service.sockets),
      by: trying.flatMap(({ recognise }) => anywhere(recognise.programs)),
      preexisting: true,
    }),
  ];
}

/** A store holds copies of a workspace's secrets. The folders are named so that the fallback finds the files to watch. */
function protectUndo(folders: string[]): Rule {
  const files = `*${STORE_SUFFIX}{,-journal}`;
  return builtin('protect-undo', {
    effect: 'Block',
    reason: 'A session cannot read or change what undo has kept.',
    system: {
      op: ['read', 'write', 'delete', 'chmod', 'chown'],
      path: [`**/${files}`, ...withTargets(folders.map((folder) => `${folder}/${files}`))],
    },
  });
}

function reachWorkerSocket(path: string): Rule {
  return builtin('worker-socket', {
    effect: 'Allow',
    system: { op: ['connect'], path: withTargets([escapeGlob(path)]) },
  });
}

function sensitiveFiles(configured: string[] | undefined): SystemPredicate {
  if (configured) return { path: withTargets(configured) };
  return {
    path: [...SENSITIVE, ...ofAllAgents(({ logins }) => logins)],
    except: NOT_SENSITIVE,
  };
}

function withTargets(patterns: string[]): string[] {
  return [...new Set(patterns.flatMap((pattern) => [pattern, ...linkTargets(pattern).map((link) => link.pattern)]))];
}

/** An agent on a cloud reads that cloud's login without taint, and keeps the cloud's models and token service. */
function cloudSignals(cloud: CloudName): Rule[] {
  const { credentials, hosts, addresses } = CLOUDS[cloud];
  const cidr = addresses.map((address) => `${address}/32`);
  return [
    signal('spared', `${cloud}-credential`, { op: ['read'], path: credentials, process: 'agent' }),
    signal('model-link', `${cloud}-hosts`, { op: ['connect', 'resolve'], fqdn: hosts, process: 'agent' }),
    signal('model-link', `${cloud}-addresses`, { op: ['connect'], cidr, port: [80], process: 'agent' }),
  ].map((rule) => ({ ...rule, condition: { cloud: [cloud] } }));
}

/** Endpoints that name the same port share a rule, since a rule's hosts and ports combine freely. */
function modelLinks(endpoints: string[]): Rule[] {
  const groups = new Map<string, SystemPredicate>();
  const add = (field: 'fqdn' | 'cidr', value: string, port?: number): void => {
    const name = `model-${field}${port === undefined ? '' : `-${port}`}`;
    const group = groups.get(name) ?? {
      process: 'agent',
      ...(port === undefined ? { op: ['connect', 'resolve'] } : { op: ['connect'], port: [port] }),
    };
    groups.set(name, { ...group, [field]: [...(group[field] ?? []), value] });
  };
  for (const host of modelHosts()) add('fqdn', host);
  for (const { host, port } of endpoints.map(parseEndpoint)) {
    if (isIP(host)) add('cidr', `${host}/${isIP(host) === 4 ? 32 : 128}`, port);
    else add('fqdn', host);
  }
  return [...groups].map(([name, system]) => signal('model-link', name, system));
}

function parseEndpoint(text: string): { host: string; port?: number } {
  if (isIP(text)) return { host: text };
  const url = text.includes('://') ? text : `tcp://${text}`;
  if (!URL.canParse(url) || new URL(url).hostname === '') {
    throw new Error(`modelEndpoints: ${JSON.stringify(text)} is not a host name, an address or a URL`);
  }
  const { hostname, port, protocol } = new URL(url);
  const number = Number(port) || { 'http:': 80, 'https:': 443 }[protocol];
  return { host: hostname.toLowerCase().replace(/^\[|\]$|\.$/g, ''), port: number };
}

function signal(raised: Signal, name: string, system: SystemPredicate): Rule {
  return builtin(name, { effect: 'Allow', signal: raised, system });
}

function builtin(name: string, fields: Pick<Rule, 'effect'> & Partial<Rule>): Rule {
  return { name, policy: 'built-in', origin: 'built-in', selector: { agents: ['*'] }, ...fields };
}
