/** What a journal entry must hold for a daemon to carry on from it. Keys that are not named here pass unchecked. */
import { z } from 'zod';
import { SESSION_REGIONS } from '../model/session';
import { EFFECTS } from '../model/verdict';

const names = z.array(z.string());
const count = z.int().nonnegative();

const profile = z.looseObject({
  user: z.string(),
  groups: names,
  gids: z.array(count),
  roots: z.array(z.looseObject({ kind: z.string(), path: z.string() })),
  endpoints: z.array(z.union([z.object({ host: z.string() }), z.object({ address: z.string(), port: count })])),
  homeLink: z.object({ written: z.string(), real: z.string() }).optional(),
  warnings: names,
});

const regions = Object.entries(SESSION_REGIONS).map(([region, states]) => [region, z.enum(states)]);

const session = z.looseObject({
  value: z.looseObject(Object.fromEntries(regions)),
  context: z.looseObject({
    session: z.looseObject({
      ...{ slot: count, serial: count, id: z.string().min(1), agent: z.string() },
      ...{ rootPid: count, uid: count, startedMs: z.number().min(0).max(8.64e15) },
    }),
    origin: z.string(),
    profile: profile.optional(),
    taint: names,
    tripped: names.optional(),
    charts: z
      .record(z.string(), z.looseObject({ leaves: names, count, enteredMs: z.record(z.string(), z.number()) }))
      .optional(),
    blocks: count,
  }),
});

const flatState = z.looseObject({ id: count, leaves: names });

const rules = z.looseObject({
  generation: count,
  version: z.string(),
  rules: z.array(z.looseObject({ name: z.string(), policy: z.string(), effect: z.enum(EFFECTS) })),
  charts: z.array(z.looseObject({ id: count, name: z.string(), flat: z.array(flatState) })).optional(),
});

export const ENTRY_SCHEMAS = { session, rules };
