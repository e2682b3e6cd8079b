import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';
import type { Client } from '../../control/client';

/** Runs `ask` on a connection to the daemon. */
export type Use = (ask: (client: Client) => Promise<unknown>) => Promise<unknown>;
export type Tool = (server: McpServer, use: Use) => void;

export interface ToolOptions<Shape> {
  description: string;
  input?: Shape;
  /** Absent for a tool that only reads. */
  changes?: 'adds' | 'destroys';
}

/** The answer goes out as JSON. The SDK checks the input, and turns what `run` throws into an error result. */
export function tool<Shape extends z.ZodRawShape>(
  name: string,
  { description, input, changes }: ToolOptions<Shape>,
  run: (client: Client, input: z.output<z.ZodObject<Shape>>) => Promise<unknown>,
): Tool {
  const annotations = { readOnlyHint: !changes, destructiveHint: changes === 'destroys', openWorldHint: false };
  const inputSchema: z.ZodType = z.strictObject(input ?? {});
  return (server, use) =>
    server.registerTool(name, { description, inputSchema, annotations }, async (given) => {
      const answer = await use((client) => run(client, given as z.output<z.ZodObject<Shape>>));
      return { content: [{ type: 'text', text: JSON.stringify(answer) }] };
    });
}
