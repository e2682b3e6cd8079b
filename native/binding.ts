/** The addon's typed face. A failed system call throws a `NativeError`. */
import { existsSync } from 'node:fs';
import { packagePath } from '../src/model/package-path';

export interface NativeError extends Error {
  errno: number;
  /** What libbpf and the verifier said, if loading failed. */
  log?: string;
}

/** A C type, as the object's BTF has it. */
export interface CType {
  name: string;
  size: number;
  /** Of an array. */
  element?: CType;
  /** Of an enum. */
  values?: Record<string, number>;
  /** Of a struct or union, each with its offset in bytes. */
  fields?: Record<string, CType & { at: number }>;
}

export interface ProgramStats {
  verifiedInstructions: number;
  /** Times that the kernel skipped the program because it was already running on that CPU. */
  recursionMisses: number;
}

export interface BpfObject {
  /** Each program's section, by its name. */
  programs(): Record<string, string>;
  maps(): string[];
  /** The type of a global variable. For a map, that is its definition. */
  typeOf(variable: string): CType;
  setAutoload(program: string, load: boolean): void;
  setAttachType(program: string, type: number): void;
  setMapCreated(map: string, create: boolean): void;
  /** Fills a section of global variables, before `load`. */
  setInitialValue(section: string, value: Uint8Array): void;
  /** `load` reuses the map pinned there, or pins a new one. */
  setPinPath(map: string, path: string): void;
  load(): void;
  /** These two descriptors stay the object's. */
  mapFd(map: string): number;
  programFd(program: string): number;
  /** Returns a link's descriptor, which the caller closes to detach. */
  attach(program: string, cgroupFd?: number): number;
  close(): void;
}

export interface Ring {
  /** Whole records, end to end. Stops at the first record that reaches `limit` bytes, which must be more than any record has. */
  take(limit: number): Buffer;
  /**
   * Resolves when a record wakes the reader or is there already, the time is up, or the ring is closed. A timeout of -1
   * is none. Waits that follow each other directly can keep the event loop from turning.
   */
  readable(timeoutMs: number): Promise<void>;
  close(): void;
}

export interface Uprobes {
  path: string;
  /** They fire in this process alone. */
  pid: number;
  programFd: number;
  onReturn: boolean;
  /** In one link, for a program that was loaded as BPF_TRACE_UPROBE_MULTI. */
  together: boolean;
  offsets: number[];
  /** What the program gets from `bpf_get_attach_cookie` at each. */
  cookies: number[];
}

/** The HPACK state of one direction of an HTTP/2 connection. */
export interface HeaderDecoder {
  /**
   * A whole block's fields, each text cut to 1 KiB; or undefined if they come to more than `limit` bytes. Throws if
   * the block is malformed or a field is over 64 KiB. After either, the decoder is of no more use.
   */
  decode(block: Uint8Array, limit: number): { name: string; value: string }[] | undefined;
}

interface Native {
  HeaderDecoder: new (tableLimit: number) => HeaderDecoder;
  BpfObject: new (path: string) => BpfObject;
  Ring: new (mapFd: number) => Ring;
  /** Those of the names that the running kernel's BTF has as typedefs. */
  kernelNames(names: string[]): string[];
  /** Attaches a program at the entry of a kernel function. Returns a link's descriptor. */
  attachKprobe(programFd: number, kernelFunction: string): number;

  lookup(mapFd: number, key: Uint8Array): Buffer | undefined;
  update(mapFd: number, key: Uint8Array, value: Uint8Array): void;
  /** A missing key is no error. */
  erase(mapFd: number, key: Uint8Array): void;
  entries(mapFd: number): { key: Buffer; value: Buffer }[];
  /** Makes a filled array for a map of maps, and returns its descriptor. */
  createInnerArray(valueSize: number, values: Uint8Array): number;
  /** Runs a `SEC("syscall")` program, which may change `context`, and returns its result. */
  run(programFd: number, context: Uint8Array): number;
  /** Where the bytes lie in this process, for a context that points to them. */
  addressOf(bytes: Uint8Array): bigint;
  programStats(programFd: number): ProgramStats;
  /** Reading the returned descriptor to its end runs an iterator once. */
  openIterator(linkFd: number): number;
  pin(fd: number, path: string): void;
  openPin(path: string): number;
  /** Whether one link can hold many uprobes for a process. */
  linksProbesTogether(): boolean;
  /** Sets all the probes or none. Resolves with their links. */
  attachProbes(probes: Uprobes): Promise<number[]>;
  detachProbe(link: number): Promise<void>;

  peerCredentials(socketFd: number): { pid: number; uid: number; gid: number };
  /** Takes an exclusive lock, held until the descriptor closes. False if another holds it. */
  tryLock(fd: number): boolean;
  /** A pidfd, unless there is no such process. */
  openProcess(pid: number): number | undefined;
  signalProcess(pidFd: number, signal: number): void;
  /** A copy of that process's descriptor. Undefined if either has gone. */
  takeDescriptor(pidFd: number, fd: number): number | undefined;
  /** Shuts that process's descriptor down if it is the socket with this cookie, and says whether it was. */
  hangUp(pidFd: number, fd: number, cookie: bigint): boolean;
  /** Has a TCP socket try at once to send what it holds. Does nothing to any other descriptor. */
  pushSocket(fd: number): void;
  /** An O_PATH descriptor. Fails with ELOOP if any part of the path is a symbolic link. */
  openFolder(path: Uint8Array): number;
  /**
   * The entries in order of name, each as `name/mode/is a mount/inode` and a NUL. For all but folders,
   * `/size/mtime/ctime` comes before the NUL, in nanoseconds. Undefined if there are more than `limit`.
   */
  listFolder(folderFd: number, limit: number): Buffer | undefined;
  /** The same for one entry. Empty if there is none of that name. */
  listEntry(folderFd: number, name: Uint8Array): Buffer;
  /** Fills `into` from the start of a file, which is no link, and returns how many bytes it got. */
  readStart(folderFd: number, name: Uint8Array, into: Uint8Array): number;
  /** Sets the real and the saved user id to `outer`, in every thread. */
  setUserIds(outer: number, effective: number): void;
  mountBpffs(path: string): void;
  unmount(path: string): void;
}

const addon = { exports: {} };
const addonPath = packagePath('build/agentknox.node');
try {
  process.dlopen(addon, addonPath);
} catch (error) {
  // For a file of another architecture, the loader says that there is no such file.
  if (!existsSync(addonPath) || !(error as Error).message.startsWith(`${addonPath}: cannot open`)) throw error;
  throw new Error(`${addonPath} was not built for ${process.arch}. Install a package that was`, { cause: error });
}

export const native = addon.exports as Native;
export const gatePath = packagePath('build/gate');
