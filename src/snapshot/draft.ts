import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { createWriteError } from '../files/input.ts';
import { stringifyExactJson } from '../model/exact-json.ts';
import {
  checksumLine,
  countsLine,
  type Header,
  headerLine,
  type Section,
  type SnapshotCounts,
  sectionLine,
} from './format.ts';

const COPY_BYTES = 2 ** 20;

/** Writes at `position`, and gives the position after it. */
function put(fd: number, bytes: Buffer, position: number): number {
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(fd, bytes, done, bytes.length - done, position + done);
  return position + bytes.length;
}

/**
 * A snapshot that is being written, beside the file that it will replace and readable only by its owner. Resources and
 * extensions come first, in any order, and then `beginRecords`. Every failure to write is an Invalid error.
 */
export class Draft {
  counts: SnapshotCounts = { resources: 0, extensions: 0, gardener: 0 };
  readonly file: string;
  readonly #destination: string;
  readonly #path: string;
  readonly #open: number[] = [];
  readonly #main: number;
  /** Extensions are found among the resources, and wait here for their own section. */
  readonly #aside: number;
  #sizes = { main: 0, aside: 0 };
  #hash = createHash('sha256');

  constructor(file: string) {
    this.file = file;
    this.#destination = this.#try(() => {
      const existing = fs.statSync(file, { throwIfNoEntry: false });
      if (existing && !existing.isFile()) throw new Error('it is not a regular file');
      return existing ? fs.realpathSync(file) : file;
    });
    this.#path = `${this.#destination}.${randomUUID()}.partial`;
    this.#aside = this.#create();
    this.#try(() => fs.unlinkSync(this.#path));
    this.#main = this.#create();
  }

  begin(header: Header): void {
    this.#append(headerLine(header) + sectionLine('resources'));
  }

  add(section: Section, entry: object): void {
    const line = `${this.counts[section]++ > 0 ? ',' : ''}${stringifyExactJson(entry)}\n`;
    if (section !== 'extensions') this.#append(line);
    else this.#sizes.aside = this.#try(() => put(this.#aside, Buffer.from(line), this.#sizes.aside));
  }

  beginRecords(): void {
    this.#append(sectionLine('extensions'));
    const buffer = Buffer.alloc(COPY_BYTES);
    for (let position = 0; position < this.#sizes.aside; ) {
      const length = this.#try(() => fs.readSync(this.#aside, buffer, { position }));
      this.#append(buffer.subarray(0, length));
      position += length;
    }
    this.#append(sectionLine('gardener'));
  }

  /** Gives a function that takes back whatever has been added since. */
  mark(): () => void {
    const [counts, sizes, hash] = [{ ...this.counts }, { ...this.#sizes }, this.#hash.copy()];
    return () => {
      [this.counts, this.#sizes, this.#hash] = [{ ...counts }, { ...sizes }, hash.copy()];
    };
  }

  /** Puts the file in place, durably. */
  commit(): void {
    this.#append(countsLine(this.counts));
    this.#append(checksumLine(this.#hash.copy().digest('hex')));
    this.#try(() => {
      fs.ftruncateSync(this.#main, this.#sizes.main);
      fs.fsyncSync(this.#main);
      fs.renameSync(this.#path, this.#destination);
    });
    // Windows cannot open a folder.
    if (process.platform === 'win32') return;
    const folder = this.#try(() => fs.openSync(dirname(this.#destination), 'r'));
    this.#open.push(folder);
    this.#try(() => fs.fsyncSync(folder));
  }

  /** Leaves nothing behind, unless it has been committed. */
  close(): void {
    for (const fd of this.#open.splice(0)) fs.closeSync(fd);
    fs.rmSync(this.#path, { force: true });
  }

  #create(): number {
    const fd = this.#try(() => fs.openSync(this.#path, 'wx+', 0o600));
    this.#open.push(fd);
    return fd;
  }

  #append(content: string | Buffer): void {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    this.#hash.update(bytes);
    this.#sizes.main = this.#try(() => put(this.#main, bytes, this.#sizes.main));
  }

  #try<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw createWriteError(this.file, cause);
    }
  }
}
