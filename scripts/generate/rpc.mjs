import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { loadSync } from '@grpc/proto-loader';
import { ROOT } from '../shell.mjs';

const FOLDER = join(ROOT, 'proto/agentknox/v1');

/** As src/control/protocol.ts has the loader present them: a 64-bit number is decimal text. */
const SCALARS = [
  [/STRING|64$/, 'string'],
  [/BOOL/, 'boolean'],
  [/BYTES/, 'Buffer'],
  [/32$|DOUBLE|FLOAT/, 'number'],
];

function fieldOf({ name, type, typeName, label }, optional) {
  const item = type === 'TYPE_MESSAGE' ? typeName : SCALARS.find(([pattern]) => pattern.test(type))?.[1];
  if (!item) throw new Error(`The generator knows no TypeScript type for the field ${name}, a ${type}.`);
  return `${name}${optional ? '?' : ''}: ${item}${label === 'LABEL_REPEATED' ? '[]' : ''}`;
}

function messageOf(name, { field, oneofDecl }) {
  if (field.length === 0) return `export type ${name} = { [field: string]: never };`;
  // An `optional` field has a oneof of its own.
  const isOptional = (each) => oneofDecl.some((oneof) => oneof.name === `_${each.name}`);
  return `export interface ${name} {\n${field.map((each) => fieldOf(each, isOptional(each))).join('\n')}\n}`;
}

function serviceOf(name, methods) {
  const calls = Object.entries(methods)
    .filter(([, { responseStream }]) => !responseStream)
    .map(([call, { requestType, responseType }]) => [call, requestType.type.name, responseType.type.name])
    .map(([call, request, response]) => `${call}: { request: ${request}; response: ${response} }`);
  return `export interface ${name.replace('AgentKnox', '')}Calls {\n${calls.join('\n')}\n}`;
}

/** A type for each message, and for each service a table of its calls that do not stream. */
export function rpcTypes() {
  const definitions = loadSync(readdirSync(FOLDER).sort(), { includeDirs: [FOLDER], keepCase: true });
  return Object.entries(definitions).map(([path, definition]) => {
    const name = path.split('.').at(-1);
    return definition.format ? messageOf(name, definition.type) : serviceOf(name, definition);
  });
}
