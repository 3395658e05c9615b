import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { decodeText, readInput, type TextFile } from '../files/input.ts';
import { MoonsieveError } from '../model/errors.ts';
import { namespaceSchema } from '../model/field-schemas.ts';

// This file reads `--token-file`. No error quotes any part of a line, because a token may stand in the wrong column.

/** Whoever makes a request. */
export interface Viewer {
  /** It is absent if the server takes no tokens. */
  name?: string;
  /** It is present if the viewer sees only these. */
  namespaces?: string[];
}

/** The viewers, each by the `digestToken` of its token. */
export type Tokens = ReadonlyMap<string, Viewer>;

const RELOAD_MS = 1000;

const LINE_FORMAT = 'a line is TOKEN,NAME or TOKEN,NAME,NAMESPACE;NAMESPACE';

/** The time that it takes to look up a digest tells nothing about the tokens. */
export function digestToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

/** Returns the token and its viewer, or what is wrong with the line. */
function parseLine(line: string): { token: string; viewer: Viewer } | string {
  const columns = line.split(',').map((column) => column.trim().replace(/^"([^"]*)"$/, '$1'));
  const [token = '', name = '', list] = columns;
  if (columns.length > 3) return `it has more than three columns: ${LINE_FORMAT}`;
  if (!token || !name) return `it lacks a ${token ? 'name' : 'token'}: ${LINE_FORMAT}`;
  if (!/^[!#-~]+$/.test(token)) return 'a token is printable ASCII, without spaces or quotes';
  if (token.toUpperCase() === 'TOKEN') return 'it is a header, which would make that word a token: delete it';
  // Such a line would otherwise give a team every namespace for the want of one comma.
  if (/[;"#\p{Cc}]/u.test(name)) return `a name has no semicolon, quote, # or control character: ${LINE_FORMAT}`;
  if (list === undefined) return { token, viewer: { name } };
  const namespaces = list.split(';').flatMap((namespace) => namespace.trim() || []);
  if (namespaces.length === 0) return 'its list of namespaces is empty: to allow all, leave out the second comma';
  const wrong = namespaces.findIndex((namespace) => !namespaceSchema.safeParse(namespace).success);
  if (wrong >= 0) return `entry ${wrong + 1} of its list is not the name of a namespace, and there are no wildcards`;
  return { token, viewer: { name, namespaces: [...new Set(namespaces)] } };
}

/** Throws Invalid. Blank lines are skipped, and so are those that begin with `#`. */
export function parseTokens({ file, text }: TextFile): Tokens {
  const tokens = new Map<string, Viewer>();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (/^[\s,]*$|^\s*#/.test(line)) continue;
    const place = { file, line: index + 1 };
    const parsed = parseLine(line);
    if (typeof parsed === 'string') throw new MoonsieveError('Invalid', parsed, place);
    const digest = digestToken(parsed.token);
    if (tokens.has(digest)) throw new MoonsieveError('Invalid', 'an earlier line has the same token', place);
    tokens.set(digest, parsed.viewer);
  }
  if (tokens.size === 0) throw new MoonsieveError('Invalid', `it has no token: ${LINE_FORMAT}`, { file });
  return tokens;
}

/**
 * Reads the file, or throws Invalid, and returns a function that gives its present tokens. While the file is broken that
 * function rejects, since the tokens from before may include the very one that was meant to go.
 */
export async function openTokenFile(path: string, onError: (error: unknown) => void): Promise<() => Promise<Tokens>> {
  const read = async (): Promise<Tokens> => parseTokens(decodeText(await readInput(path)));
  let latest = { tokens: Promise.resolve(await read()), time: performance.now() };
  // A pipe, such as that of `<(command)`, can be read only once.
  const canReload = statSync(path, { throwIfNoEntry: false })?.isFile();
  const refuse = (error: unknown): never => {
    onError(error);
    throw new MoonsieveError('Unavailable', 'the token file cannot be read: the log of the server says why');
  };
  return () => {
    if (canReload && performance.now() - latest.time > RELOAD_MS) {
      latest = { tokens: read().catch(refuse), time: performance.now() };
    }
    return latest.tokens;
  };
}
