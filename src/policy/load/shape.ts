import { z } from 'zod';
import { quote, unknown, type Place } from './diagnostic';
import { isRecord, type SourceDocument } from './documents';
import { spellingOf } from './schema';

const SHAPES: Record<string, string> = { string: 'text', array: 'a list', object: 'a mapping', record: 'a mapping' };

/** The document's data if it has the schema's shape. Otherwise reports each error. */
export function readShape<T>(schema: z.ZodType<T>, { data, place }: SourceDocument): T | undefined {
  const result = schema.safeParse(data, { reportInput: true });
  for (const issue of result.error?.issues ?? []) place.at(...issue.path).report('error', describe(issue));
  return result.data;
}

function describe(issue: z.core.$ZodIssue): string {
  if (issue.code !== 'invalid_type') return issue.message;
  const key = issue.path.findLast((part) => typeof part === 'string');
  const subject = key === undefined ? 'a document' : quote(key);
  if (issue.input === undefined) return `${subject} is missing`;
  const found = issue.input === null ? 'nothing' : SHAPES[Array.isArray(issue.input) ? 'array' : typeof issue.input];
  return `${subject} has ${found} where ${SHAPES[issue.expected] ?? issue.expected} belongs`;
}

const PREDICATES = ['system', 'semantic', 'condition'];
const NARROWING = ['users', 'groups', 'workspaces'];
const EXCEPTIONS = ['except', 'exceptBy'];
/** No verdict depends on what stands under these keys. */
const INERT = ['metadata', 'status', 'tests'];
const PASSING = ['Allow', 'Audit', 'Alert'];

/** Where in a document a key stands. */
interface Context {
  inert?: boolean;
  inPredicate?: boolean;
  /** In a rule that lets what it matches go ahead. */
  passes?: boolean;
}

/** Reports the keys that the schema would drop, and the fields of a rule that were left blank. */
export function checkKeys(schema: z.core.$ZodType, data: unknown, place: Place, context: Context = {}): void {
  if (schema instanceof z.ZodPipe) return checkKeys(schema.out, data, place, context);
  if (schema instanceof z.ZodOptional) return checkKeys(schema.unwrap(), data, place, context);
  if (schema instanceof z.ZodArray) {
    return [data]
      .flat()
      .forEach((item, index) => checkKeys(schema.element, item, itemPlace(place, data, index), context));
  }
  if (!isRecord(data)) return;
  const passes = context.passes || (typeof data.effect === 'string' && spellingOf(data.effect, PASSING) !== undefined);
  for (const [key, value] of Object.entries(data)) {
    if (schema instanceof z.ZodRecord) checkKeys(schema.valueType, value, place.at(key));
    if (!(schema instanceof z.ZodObject)) continue;
    const keyPlace = place.at(key).key();
    if (!Object.hasOwn(schema.shape, key)) {
      keyPlace.report(context.inert ? 'mistake' : 'error', unknown('key', key, Object.keys(schema.shape)));
    } else if (value === null && (context.inPredicate || NARROWING.includes(key))) {
      const letsMoreThrough = passes && !EXCEPTIONS.includes(key);
      keyPlace.report(letsMoreThrough ? 'error' : 'warning', `${quote(key)} has no value, so it constrains nothing`);
    } else {
      const inert = context.inert || INERT.includes(key);
      checkKeys(schema.shape[key], value, place.at(key), { inert, passes, inPredicate: PREDICATES.includes(key) });
    }
  }
}

function itemPlace(place: Place, list: unknown, index: number): Place {
  return Array.isArray(list) ? place.at(index) : place;
}
