import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import type { z } from 'zod';
import { createReadError } from '../files/input.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { parseExactJson } from '../model/exact-json.ts';
import type { ParseJson } from '../model/json.ts';
import { formatPath } from '../model/origin.ts';
import {
  ENTRY_SCHEMAS,
  FORMAT_VERSION,
  formatChecksumLine,
  formatCountsLine,
  formatSectionLine,
  headerSchema,
  OPENING,
  SECTIONS,
  type SectionEntry,
  type SnapshotCounts,
  type SnapshotHeader,
  type SnapshotSection,
  toHeaderJson,
} from './format.ts';

const CHUNK_BYTES = 2 ** 20;
const SPAN_BYTES = 2 ** 19;
const NEWLINE = 0x0a;
const CHECKSUM_BYTES = formatChecksumLine('0'.repeat(64)).length;

/** A range of bytes that holds neighbouring entries, with the digest that they had when they were verified. */
export interface EntrySpan {
  start: number;
  end: number;
  digest: string;
}

/**
 * `verify` calls these for the header and for each entry, in the order of the file. To read an entry again later, its
 * callback returns a list of spans, and `verify` adds the entry's place to that list.
 */
export type VerifyCallbacks = { header(header: SnapshotHeader): void } & {
  [S in SnapshotSection]: (entry: SectionEntry<S>) => EntrySpan[] | undefined;
};

function parse<T>(schema: z.ZodType<T>, line: string, parseJson: ParseJson = JSON.parse): T {
  let value: unknown;
  try {
    value = parseJson(line.startsWith(',') ? line.slice(1) : line);
  } catch {
    throw new MoonsieveError('Invalid', 'this line is not JSON');
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const field = formatPath(parsed.error.issues[0]?.path ?? []) || 'this entry';
  throw new MoonsieveError('Invalid', `${field} is not as format ${FORMAT_VERSION} has it`);
}

/** Objects and their state are parsed so that large integers keep every digit. Records have only ordinary numbers. */
const parseEntry = <S extends SnapshotSection>(section: S, line: string): SectionEntry<S> =>
  parse<unknown>(ENTRY_SCHEMAS[section], line, section === 'gardener' ? JSON.parse : parseExactJson) as SectionEntry<S>;

/**
 * Reads a snapshot file without keeping it in memory. `verify` checks all of it first, and `read` then returns a few
 * entries at a time, but only if their bytes are still the ones that were verified.
 */
export class SnapshotReader {
  readonly #file: string;
  readonly #fd: number;

  constructor(file: string) {
    this.#file = file;
    try {
      if (!statSync(file).isFile()) throw new Error('it is not a regular file, and a snapshot is read more than once');
      this.#fd = openSync(file, 'r');
    } catch (cause) {
      throw createReadError(file, cause);
    }
  }

  /** Throws Invalid or UnsupportedFormat. An error from a callback is thrown only if the file's checksum is right. */
  verify(callbacks: VerifyCallbacks, onProgress: (share: number) => void): void {
    const size = fstatSync(this.#fd).size;
    this.#checkVersion();
    const end = Math.max(size - CHECKSUM_BYTES, 0);
    const checksum = this.#readBytes(end, size).toString();
    if (!/^"checksum":"sha256:.{64}"\}\n$/.test(checksum)) {
      throw this.#createDamageError('it does not end in its checksum, so it has been cut short or altered');
    }
    const hash = createHash('sha256');
    const parseLine = this.#createLineParser(callbacks);
    let [line, isComplete] = [0, false];
    let fault: MoonsieveError | undefined;
    for (const { bytes, start } of this.#readLines(end)) {
      hash.update(bytes);
      onProgress(start / size);
      try {
        if (!fault) isComplete = parseLine(bytes, start, ++line);
      } catch (error) {
        const { reason, message } = asMoonsieveError(error);
        fault = new MoonsieveError(reason, message, { file: this.#file, line: line > 1 ? line : undefined });
      }
    }
    if (checksum !== formatChecksumLine(hash.digest('hex')))
      throw this.#createDamageError('its checksum is wrong, so it has been altered');
    if (fault) throw fault;
    if (!isComplete) throw this.#createDamageError('a part of it is missing');
  }

  read<S extends SnapshotSection>(section: S, { start, end, digest }: EntrySpan): SectionEntry<S>[] {
    const lines = [...this.#readLines(end, start)].map(({ bytes }) => bytes);
    if (lines.reduce(chainDigest, '') !== digest) {
      const message = 'it has changed since it was verified, and no changed part was used: run restore again';
      throw new MoonsieveError('Invalid', message, { file: this.#file });
    }
    return lines.map((bytes) => parseEntry(section, bytes.toString()));
  }

  close(): void {
    closeSync(this.#fd);
  }

  #checkVersion(): void {
    const opening = this.#readBytes(0, 4 * OPENING.length).toString();
    const version = Number(/"formatVersion":\s*(\d+)/.exec(opening)?.[1]);
    if (version > FORMAT_VERSION) {
      const message = `it is a snapshot of format ${version}, and this release reads format ${FORMAT_VERSION}: upgrade moonsieve`;
      throw new MoonsieveError('UnsupportedFormat', message, { file: this.#file });
    }
    if (!opening.startsWith(`${OPENING}${FORMAT_VERSION},`))
      throw this.#createDamageError('it does not begin as a snapshot does');
  }

  /** Returns a function that parses each line in turn, and returns true for the line that completes the document. */
  #createLineParser(callbacks: VerifyCallbacks): (bytes: Buffer, start: number, line: number) => boolean {
    const counts: SnapshotCounts = { resources: 0, extensions: 0, gardener: 0 };
    const remainingSections = [...SECTIONS];
    let section: SnapshotSection | undefined;
    return (bytes, start, line) => {
      const text = bytes.toString();
      if (line === 1) callbacks.header(parse(headerSchema, toHeaderJson(text)));
      else if (remainingSections[0] && text === formatSectionLine(remainingSections[0]))
        section = remainingSections.shift();
      else if (remainingSections.length === 0 && text === formatCountsLine(counts)) return true;
      else if (!section) throw new MoonsieveError('Invalid', 'a section should begin here');
      else {
        counts[section]++;
        const spans = (callbacks[section] as (entry: unknown) => EntrySpan[] | undefined)(parseEntry(section, text));
        if (spans) appendToSpans(spans, bytes, start);
      }
      return false;
    };
  }

  /** Yields each line with its newline, which only the last may lack. */
  *#readLines(end: number, start = 0): Generator<{ bytes: Buffer; start: number }> {
    let parts: Buffer[] = [];
    let lineStart = start;
    for (let position = start; position < end; position += CHUNK_BYTES) {
      let rest = this.#readBytes(position, Math.min(position + CHUNK_BYTES, end));
      for (let at = rest.indexOf(NEWLINE); at >= 0; at = rest.indexOf(NEWLINE)) {
        const last = rest.subarray(0, at + 1);
        const bytes = parts.length > 0 ? Buffer.concat([...parts, last]) : last;
        yield { bytes, start: lineStart };
        [parts, rest, lineStart] = [[], rest.subarray(at + 1), lineStart + bytes.length];
      }
      if (rest.length > 0) parts.push(rest);
    }
    if (parts.length > 0) yield { bytes: Buffer.concat(parts), start: lineStart };
  }

  #readBytes(start: number, end: number): Buffer {
    const buffer = Buffer.allocUnsafe(end - start);
    try {
      return buffer.subarray(0, readSync(this.#fd, buffer, { position: start }));
    } catch (cause) {
      throw createReadError(this.#file, cause);
    }
  }

  #createDamageError(why: string): MoonsieveError {
    const advice = 'use the file exactly as snapshot wrote it, not one that an editor or a formatter has saved';
    return new MoonsieveError('Invalid', `${why}: ${advice}`, { file: this.#file });
  }
}

function chainDigest(digest: string, line: Buffer): string {
  return createHash('sha256').update(digest).update(line).digest('base64');
}

function appendToSpans(spans: EntrySpan[], line: Buffer, start: number): void {
  const last = spans.at(-1);
  const end = start + line.length;
  if (last?.end === start && end - last.start <= SPAN_BYTES)
    Object.assign(last, { end, digest: chainDigest(last.digest, line) });
  else spans.push({ start, end, digest: chainDigest('', line) });
}
