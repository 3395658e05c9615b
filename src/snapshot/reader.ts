import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import type { z } from 'zod';
import { createReadError } from '../files/input.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { parseExactJson } from '../model/exact-json.ts';
import type { ParseJson } from '../model/json.ts';
import { formatPath } from '../model/origin.ts';
import {
  checksumLine,
  countsLine,
  ENTRY_SCHEMAS,
  type Entry,
  FORMAT_VERSION,
  type Header,
  headerJson,
  headerSchema,
  OPENING,
  SECTIONS,
  type Section,
  type SnapshotCounts,
  sectionLine,
} from './format.ts';

const CHUNK_BYTES = 2 ** 20;
const SPAN_BYTES = 2 ** 19;
const NEWLINE = 0x0a;
const CHECKSUM_BYTES = checksumLine('0'.repeat(64)).length;

/** Some neighbouring entries, and the digest that they had when they were verified. */
export interface Span {
  start: number;
  end: number;
  digest: string;
}

/** Sees the file once, in order. An entry goes into the spans that its method returns, or into none. */
export type Surveyor = { header(header: Header): void } & {
  [S in Section]: (entry: Entry<S>) => Span[] | undefined;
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

/** Objects and their state keep the digits of their integers. Records hold the plain numbers that Redis had. */
const parseEntry = <S extends Section>(section: S, line: string): Entry<S> =>
  parse<unknown>(ENTRY_SCHEMAS[section], line, section === 'gardener' ? JSON.parse : parseExactJson) as Entry<S>;

/** A snapshot on disk. `verify` reads all of it, and `read` then gives nothing but the bytes that were verified. */
export class SnapshotFile {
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

  /** Throws Invalid or UnsupportedFormat. What `surveyor` throws is reported only of a file whose checksum is right. */
  verify(surveyor: Surveyor, onProgress: (share: number) => void): void {
    const size = fstatSync(this.#fd).size;
    this.#checkVersion();
    const end = Math.max(size - CHECKSUM_BYTES, 0);
    const checksum = this.#bytes(end, size).toString();
    if (!/^"checksum":"sha256:.{64}"\}\n$/.test(checksum)) {
      throw this.#damaged('it does not end in its checksum, so it has been cut short or altered');
    }
    const hash = createHash('sha256');
    const take = this.#follow(surveyor);
    let [line, ended] = [0, false];
    let fault: MoonsieveError | undefined;
    for (const { bytes, start } of this.#lines(end)) {
      hash.update(bytes);
      onProgress(start / size);
      try {
        if (!fault) ended = take(bytes, start, ++line);
      } catch (error) {
        const { reason, message } = asMoonsieveError(error);
        fault = new MoonsieveError(reason, message, { file: this.#file, line: line > 1 ? line : undefined });
      }
    }
    if (checksum !== checksumLine(hash.digest('hex')))
      throw this.#damaged('its checksum is wrong, so it has been altered');
    if (fault) throw fault;
    if (!ended) throw this.#damaged('a part of it is missing');
  }

  read<S extends Section>(section: S, { start, end, digest }: Span): Entry<S>[] {
    const lines = [...this.#lines(end, start)].map(({ bytes }) => bytes);
    if (lines.reduce(chained, '') !== digest) {
      const message = 'it has changed since it was verified, and no changed part was used: run restore again';
      throw new MoonsieveError('Invalid', message, { file: this.#file });
    }
    return lines.map((bytes) => parseEntry(section, bytes.toString()));
  }

  close(): void {
    closeSync(this.#fd);
  }

  #checkVersion(): void {
    const opening = this.#bytes(0, 4 * OPENING.length).toString();
    const version = Number(/"formatVersion":\s*(\d+)/.exec(opening)?.[1]);
    if (version > FORMAT_VERSION) {
      const message = `it is a snapshot of format ${version}, and this release reads format ${FORMAT_VERSION}: upgrade moonsieve`;
      throw new MoonsieveError('UnsupportedFormat', message, { file: this.#file });
    }
    if (!opening.startsWith(`${OPENING}${FORMAT_VERSION},`))
      throw this.#damaged('it does not begin as a snapshot does');
  }

  /** Takes each line in turn, and tells whether the document is complete. */
  #follow(surveyor: Surveyor): (bytes: Buffer, start: number, line: number) => boolean {
    const counts: SnapshotCounts = { resources: 0, extensions: 0, gardener: 0 };
    const coming = [...SECTIONS];
    let section: Section | undefined;
    return (bytes, start, line) => {
      const text = bytes.toString();
      if (line === 1) surveyor.header(parse(headerSchema, headerJson(text)));
      else if (coming[0] && text === sectionLine(coming[0])) section = coming.shift();
      else if (coming.length === 0 && text === countsLine(counts)) return true;
      else if (!section) throw new MoonsieveError('Invalid', 'a section should begin here');
      else {
        counts[section]++;
        const spans = (surveyor[section] as (entry: unknown) => Span[] | undefined)(parseEntry(section, text));
        if (spans) extend(spans, bytes, start);
      }
      return false;
    };
  }

  /** Each with its newline. The last may lack one. */
  *#lines(end: number, start = 0): Generator<{ bytes: Buffer; start: number }> {
    let parts: Buffer[] = [];
    let lineStart = start;
    for (let position = start; position < end; position += CHUNK_BYTES) {
      let rest = this.#bytes(position, Math.min(position + CHUNK_BYTES, end));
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

  #bytes(start: number, end: number): Buffer {
    const buffer = Buffer.allocUnsafe(end - start);
    try {
      return buffer.subarray(0, readSync(this.#fd, buffer, { position: start }));
    } catch (cause) {
      throw createReadError(this.#file, cause);
    }
  }

  #damaged(why: string): MoonsieveError {
    const advice = 'use the file exactly as snapshot wrote it, not one that an editor or a formatter has saved';
    return new MoonsieveError('Invalid', `${why}: ${advice}`, { file: this.#file });
  }
}

function chained(digest: string, line: Buffer): string {
  return createHash('sha256').update(digest).update(line).digest('base64');
}

function extend(spans: Span[], line: Buffer, start: number): void {
  const last = spans.at(-1);
  const end = start + line.length;
  if (last?.end === start && end - last.start <= SPAN_BYTES)
    Object.assign(last, { end, digest: chained(last.digest, line) });
  else spans.push({ start, end, digest: chained('', line) });
}
