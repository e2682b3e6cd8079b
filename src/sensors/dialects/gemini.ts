/** Google's Gemini API, also on Vertex. The service behind a Google login wraps the same messages in `request` and `response`. */
import { type Fields, fieldsOf, isFields, listOf, stringOf } from '../protocols/json';
import {
  describeOutput,
  type Dialect,
  hosted,
  type Item,
  modelIn,
  type Reply,
  said,
  sum,
  toolResult,
  toolUse,
  usage,
  updated,
} from './dialect';
import { addArgument } from './partial-arguments';

/** Gemini CLI puts the tool's name before the id that the server gave. */
function idOf({ id, name }: Fields): string | undefined {
  const prefix = `${stringOf(name)}__`;
  return stringOf(id)?.startsWith(prefix) ? stringOf(id)?.slice(prefix.length) : stringOf(id);
}

/** The calls that Google's server runs, and their results. */
function hostedItems({ toolCall: call, toolResponse: result, executableCode, codeExecutionResult }: Fields): Item[] {
  const nameOf = ({ toolType }: Fields): string => stringOf(toolType)?.toLowerCase() ?? '';
  if (isFields(call)) return [hosted(toolUse(call.id, nameOf(call), call.args))];
  if (isFields(result)) return [toolResult(result.id, describeOutput(result.response), nameOf(result))];
  const { id, code, output } = fieldsOf(executableCode ?? codeExecutionResult);
  if (executableCode) return [hosted(toolUse(id, 'code_execution', { code }))];
  return codeExecutionResult ? [toolResult(id, output, 'code_execution')] : [];
}

/** Unless the request asks for its calls, the server's searches and fetches show only in these notes. */
function notedItems({ groundingMetadata, urlContextMetadata }: Fields): Item[] {
  const { webSearchQueries: queries, groundingChunks } = fieldsOf(groundingMetadata);
  const pages = listOf(fieldsOf(urlContextMetadata).urlMetadata);
  const noted = (name: string, input: Fields, output: unknown): Item[] => [
    hosted(toolUse(undefined, name, input)),
    toolResult(undefined, describeOutput(output), name),
  ];
  return [
    ...(Array.isArray(queries) && queries.length > 0 ? noted('google_search_web', { queries }, groundingChunks) : []),
    ...(pages.length > 0 ? noted('url_context', { url: pages.map((page) => page.retrievedUrl) }, pages) : []),
  ];
}

/** The items of one turn. The model's thoughts are left out. */
export function geminiItems({ role, parts }: Fields): Item[] {
  return listOf(parts).flatMap((part) => {
    const { text, thought, functionCall: call, functionResponse: result } = part;
    if (isFields(call)) return toolUse(idOf(call), call.name, call.args);
    if (isFields(result)) {
      return toolResult(idOf(result), stringOf(fieldsOf(result.response).output) ?? result.response, result.name);
    }
    return thought ? [] : [...said(role, text), ...hostedItems(part)];
  });
}

const unwrap = (event: Fields): Fields => fieldsOf(event.response ?? event);

function reply(): Reply {
  let text = '';
  let counts: Fields = {};
  let notes: Fields = {};
  let toldHostedCalls = false;
  let pending: (Fields & { args: Fields }) | undefined;

  /** A call whose arguments are streamed is given out with its last part. */
  function joined(part: Fields): Fields[] {
    const { functionCall: piece } = part;
    if (!isFields(piece) || !(pending ?? piece.willContinue ?? piece.partialArgs)) return [part];
    const call = pending ?? { ...piece, args: { ...fieldsOf(piece.args) } };
    for (const argument of listOf(piece.partialArgs)) addArgument(call.args, argument);
    pending = piece.willContinue ? call : undefined;
    return pending ? [] : [{ functionCall: call }];
  }

  function flushText(): Item[] {
    const items = said('model', text);
    text = '';
    return items;
  }

  return {
    read(event) {
      const { modelVersion, usageMetadata, candidates } = unwrap(event);
      this.model = stringOf(modelVersion) ?? this.model;
      counts = updated(counts, usageMetadata);
      const [{ content, finishReason, ...rest } = {}] = listOf(candidates);
      notes = updated(notes, rest);
      const parts = listOf(fieldsOf(content).parts).flatMap(joined);
      toldHostedCalls ||= parts.some(({ toolCall }) => toolCall);
      const items = geminiItems({ parts, role: 'model' }).flatMap((item) => {
        if (item.kind !== 'assistant') return [...flushText(), item];
        text += item.text;
        return [];
      });
      return finishReason ? [...items, ...flushText()] : items;
    },
    end: () => [
      ...flushText(),
      ...(pending ? geminiItems({ parts: [{ functionCall: pending }] }) : []),
      ...(toldHostedCalls ? [] : notedItems(notes)),
      ...usage(
        sum(counts.promptTokenCount, counts.toolUsePromptTokenCount),
        sum(counts.candidatesTokenCount, counts.thoughtsTokenCount),
      ),
    ],
  };
}

export const gemini: Dialect = {
  provider: 'gemini',
  request(path, body) {
    const { contents, systemInstruction, tools } = fieldsOf(body.request ?? body);
    if (!/:(streamG|g)enerateContent$/.test(path) || !Array.isArray(contents)) return undefined;
    return {
      model: stringOf(body.model) ?? modelIn(path),
      tools,
      offersTools: listOf(tools).some(({ functionDeclarations }) => listOf(functionDeclarations).length > 0),
      items: [...said('system', fieldsOf(systemInstruction).parts), ...listOf(contents).flatMap(geminiItems)],
    };
  },
  speaks(event) {
    const { candidates, usageMetadata, promptFeedback } = unwrap(event);
    const answers = ({ content, finishReason }: Fields): unknown =>
      finishReason ?? Array.isArray(fieldsOf(content).parts);
    return isFields(usageMetadata ?? promptFeedback) || listOf(candidates).some(answers);
  },
  reply,
};
