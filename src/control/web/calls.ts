/** How the dashboard's calls are declared. Each is `POST /api/<name>` with a JSON object, and answers with JSON. */
import { z } from 'zod';
import { PAGE_LIMIT } from '../../model/history';
import { Refusal } from '../../model/refusal';

export interface Call<Context, Request, Answer> {
  /** For its type alone. */
  request?: Request;
  changes: boolean;
  answer(context: Context, body: unknown): Promise<Answer>;
}

type Declare<Context> = <Shape extends z.ZodRawShape, Answer>(
  shape: Shape,
  answer: (context: Context, request: z.output<z.ZodObject<Shape>>) => Answer | Promise<Answer>,
) => Call<Context, z.input<z.ZodObject<Shape>>, Answer>;

/** The two ways to declare a call that is given this context. */
export function callsOn<Context>(): Record<'reading' | 'changing', Declare<Context>> {
  const reading: Declare<Context> = (shape, answer) => {
    const schema = z.strictObject(shape);
    return {
      changes: false,
      async answer(context, body) {
        const parsed = schema.safeParse(body);
        if (parsed.success) return answer(context, parsed.data as Parameters<typeof answer>[1]);
        const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
        throw new Refusal('invalid', faults.join('; '));
      },
    };
  };
  return { reading, changing: (shape, answer) => ({ ...reading(shape, answer), changes: true }) };
}

export function callNamed<Context>(
  calls: Record<string, Call<Context, unknown, unknown>>,
  name: string,
): Call<Context, unknown, unknown> {
  const call = Object.hasOwn(calls, name) ? calls[name] : undefined;
  if (!call) throw new Refusal('not-found', 'there is no such call');
  return call;
}

export const id = z.string().max(128);
export const limit = z.int().min(0).max(PAGE_LIMIT);
export const text = z.string().max(1024).optional();
export const alertSearch = { text, outcomes: z.array(z.string().max(64)).optional() };
