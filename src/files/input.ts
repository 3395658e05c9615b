import { createReadStream, readFileSync, statSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { describeError, MoonsieveError } from '../model/errors.ts';
import type { FileBytes } from '../yaml/json-scan.ts';

// Reads the bytes of a file, a pipe or stdin, and turns a failure of the file system into an error that names the file.

export const STDIN = '-';

/** This is just under the longest string that V8 can hold. */
const MAX_FILE_MB = 500;

export type { FileBytes };

export interface TextFile {
  file: string;
  text: string;
}

function describeSystemError(cause: unknown): string {
  return getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? describeError(cause);
}

export function createReadError(file: string, cause: unknown): MoonsieveError {
  return new MoonsieveError('Invalid', `cannot be read: ${describeSystemError(cause)}`, { file, cause });
}

export function createWriteError(file: string, cause: unknown): MoonsieveError {
  return new MoonsieveError('Invalid', `cannot be written: ${describeSystemError(cause)}`, { file, cause });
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

/** Returns the name by which messages refer to a path. */
export function describePath(path: string): string {
  return path === STDIN ? 'stdin' : path;
}

/** Reads a file, a pipe or `-`. Throws Invalid. */
export async function readInput(path: string): Promise<FileBytes> {
  const file = describePath(path);
  try {
    return { file, bytes: await readBytes(path) };
  } catch (cause) {
    throw createReadError(file, cause);
  }
}

/** Decodes the bytes as kubectl and browsers do: as UTF-8, unless a byte order mark says UTF-16. */
export function decodeText({ file, bytes }: FileBytes): TextFile {
  return { file, text: legacyHookDecode(bytes) };
}
