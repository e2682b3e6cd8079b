/** Reads the project's Markdown as GitHub renders it. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Slugger from 'github-slugger';
import { marked, type Token, type Tokens } from 'marked';

export const ROOT = join(__dirname, '../..');

/** The pages in a folder, by their paths from the project's root. */
export function pagesIn(folder: string, recursive = true): string[] {
  const names = readdirSync(join(ROOT, folder), { recursive, encoding: 'utf8' });
  return names.filter((name) => name.endsWith('.md')).map((name) => join(folder, name));
}

export const readPage = (page: string): string => readFileSync(join(ROOT, page), 'utf8');

function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(text), (token) => void tokens.push(token));
  return tokens;
}

/** The targets of the links and images that have no scheme. */
export function relativeLinks(text: string): string[] {
  const links = tokensOf(text).filter((token): token is Tokens.Link => ['link', 'image'].includes(token.type));
  return links.map(({ href }) => href).filter((href) => !URL.canParse(href));
}

export function anchors(text: string): string[] {
  const slugger = new Slugger();
  const headings = tokensOf(text).filter((token): token is Tokens.Heading => token.type === 'heading');
  return headings.map((heading) => slugger.slug(heading.text));
}

export const codeBlocks = (text: string): Tokens.Code[] =>
  tokensOf(text).filter((token): token is Tokens.Code => token.type === 'code');

/** The YAML blocks of a runnable page. Each is a whole file, named in a comment on its first line. */
export function filesIn(page: string): { name: string; text: string }[] {
  const blocks = codeBlocks(readPage(page)).filter(({ lang }) => lang === 'yaml');
  return blocks.map(({ text }) => {
    const name = /^# (\S+\.yaml)\n/.exec(text)?.[1];
    if (!name) throw new Error(`${page} has a policy with no "# NAME.yaml" line:\n${text}`);
    return { name, text: `${text}\n` };
  });
}

/** The pages whose examples are run. */
export const RUNNABLE = ['docs/start/tutorial.md', ...pagesIn('docs/recipes')];
