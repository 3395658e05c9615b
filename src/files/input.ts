import { createReadStream, readFileSync, statSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { MoonsieveError, messageOf, type Place } from '../model/errors.ts';

export const STDIN = '-';

/** Just under the longest string that V8 can hold. */
const MAX_FILE_MB = 500;

/** Of mappings and lists. Real objects, even the schemas in CRDs, stay far below it. */
export const MAX_DEPTH = 200;

export const TOO_DEEP = `the document is nested more than ${MAX_DEPTH} levels deep`;

export interface Input {
  /** As messages name it. */
  file: string;
  bytes: Buffer;
}

export interface TextFile {
  file: string;
  text: string;
}

function describe(cause: unknown): string {
  return getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(cause);
}

export function unreadable(file: string, cause: unknown): MoonsieveError {
  return new MoonsieveError('Invalid', `cannot be read: ${describe(cause)}`, { file, cause });
}

export function unwritable(file: string, cause: unknown): MoonsieveError {
  return new MoonsieveError('Invalid', `cannot be written: ${describe(cause)}`, { file, cause });
}

function checkSize(bytes: number): void {
  if (bytes > MAX_FILE_MB * 2 ** 20) throw new Error(`it is over ${MAX_FILE_MB} MB: split it, by namespace or kind`);
}

async function readBytes(path: string): Promise<Buffer> {
  const stats = path === STDIN ? undefined : statSync(path);
  if (stats?.isFile()) {
    checkSize(stats.size);
    // A thousand small fixtures are read several times faster without a trip through the thread pool for each.
    return readFileSync(path);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (stats ? createReadStream(path) : process.stdin) as AsyncIterable<Buffer>) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** How messages name a path. */
export function displayName(path: string): string {
  return path === STDIN ? 'stdin' : path;
}

/** Reads a file, a pipe or `-`. Throws Invalid. */
export async function readInput(path: string): Promise<Input> {
  const file = displayName(path);
  try {
    return { file, bytes: await readBytes(path) };
  } catch (cause) {
    throw unreadable(file, cause);
  }
}

/** As kubectl and browsers decode a file. */
export function decode({ file, bytes }: Input): TextFile {
  return { file, text: legacyHookDecode(bytes) };
}

// A file of many definitions asks for a place for each script.
const lineStarts = new WeakMap<TextFile, number[]>();

/** The line that holds the character at `offset`. */
export function placeAt(input: TextFile, offset: number): Required<Place> {
  const starts =
    lineStarts.get(input) ?? Array.from(input.text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length);
  lineStarts.set(input, starts);
  let before = 0;
  for (let after = starts.length; before < after; ) {
    const middle = (before + after) >>> 1;
    if ((starts[middle] ?? 0) <= offset) before = middle + 1;
    else after = middle;
  }
  return { file: input.file, line: before + 1 };
}
