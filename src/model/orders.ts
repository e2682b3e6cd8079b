/** What a person can do to a live session. Each order is an RPC, a command of akctl, an MCP tool and a dashboard call. */
export const ORDERS = {
  kill: { rpc: 'Kill', does: 'kill every process of a session', done: 'killed' },
  untaint: { rpc: 'Untaint', does: "clear a session's taint", done: 'untainted' },
  quarantine: { rpc: 'Quarantine', does: 'let a session only read and talk to its model', done: 'quarantined' },
  release: { rpc: 'Release', does: "end a session's quarantine", done: 'released' },
} as const;

export type Order = keyof typeof ORDERS;

export const ORDER_NAMES = Object.keys(ORDERS) as Order[];
