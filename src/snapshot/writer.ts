import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { createWriteError } from '../files/input.ts';
import { stringifyExactJson } from '../model/exact-json.ts';
import {
  formatChecksumLine,
  formatCountsLine,
  formatHeaderLine,
  formatSectionLine,
  type SnapshotCounts,
  type SnapshotHeader,
  type SnapshotSection,
} from './format.ts';

const COPY_BYTES = 2 ** 20;

/** Writes at `position`, and returns the position after it. */
function writeFully(fd: number, bytes: Buffer, position: number): number {
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(fd, bytes, done, bytes.length - done, position + done);
  return position + bytes.length;
}

/**
 * Writes a snapshot to a temporary file, which only its owner can read, and on `commit` renames that to `file`. Call
 * `begin`, add resources and extensions in any order, call `beginRecords`, and add the records. Every failure to write
 * is thrown as Invalid.
 */
export class SnapshotWriter {
  counts: SnapshotCounts = { resources: 0, extensions: 0, gardener: 0 };
  readonly file: string;
  readonly #destination: string;
  readonly #temporaryPath: string;
  readonly #descriptors: number[] = [];
  readonly #mainFile: number;
  /** Extensions are found while resources are written, so they wait in this unlinked file until their section begins. */
  readonly #extensionsFile: number;
  #sizes = { mainFile: 0, extensionsFile: 0 };
  #hash = createHash('sha256');

  constructor(file: string) {
    this.file = file;
    this.#destination = this.#withWriteError(() => {
      const existing = fs.statSync(file, { throwIfNoEntry: false });
      if (existing && !existing.isFile()) throw new Error('it is not a regular file');
      return existing ? fs.realpathSync(file) : file;
    });
    this.#temporaryPath = `${this.#destination}.${randomUUID()}.partial`;
    this.#extensionsFile = this.#createTemporaryFile();
    this.#withWriteError(() => fs.unlinkSync(this.#temporaryPath));
    this.#mainFile = this.#createTemporaryFile();
  }

  begin(header: SnapshotHeader): void {
    this.#append(formatHeaderLine(header) + formatSectionLine('resources'));
  }

  add(section: SnapshotSection, entry: object): void {
    const line = `${this.counts[section]++ > 0 ? ',' : ''}${stringifyExactJson(entry)}\n`;
    if (section !== 'extensions') this.#append(line);
    else
      this.#sizes.extensionsFile = this.#withWriteError(() =>
        writeFully(this.#extensionsFile, Buffer.from(line), this.#sizes.extensionsFile),
      );
  }

  beginRecords(): void {
    this.#append(formatSectionLine('extensions'));
    const buffer = Buffer.alloc(COPY_BYTES);
    for (let position = 0; position < this.#sizes.extensionsFile; ) {
      const length = this.#withWriteError(() => fs.readSync(this.#extensionsFile, buffer, { position }));
      this.#append(buffer.subarray(0, length));
      position += length;
    }
    this.#append(formatSectionLine('gardener'));
  }

  /** Returns a function that discards every entry that is added after this call. */
  checkpoint(): () => void {
    const [counts, sizes, hash] = [{ ...this.counts }, { ...this.#sizes }, this.#hash.copy()];
    return () => {
      [this.counts, this.#sizes, this.#hash] = [{ ...counts }, { ...sizes }, hash.copy()];
    };
  }

  /** Finishes the snapshot, flushes it to disk, and renames it to `file`. */
  commit(): void {
    this.#append(formatCountsLine(this.counts));
    this.#append(formatChecksumLine(this.#hash.copy().digest('hex')));
    this.#withWriteError(() => {
      fs.ftruncateSync(this.#mainFile, this.#sizes.mainFile);
      fs.fsyncSync(this.#mainFile);
      fs.renameSync(this.#temporaryPath, this.#destination);
    });
    // Windows cannot open a folder.
    if (process.platform === 'win32') return;
    const folder = this.#withWriteError(() => fs.openSync(dirname(this.#destination), 'r'));
    this.#descriptors.push(folder);
    this.#withWriteError(() => fs.fsyncSync(folder));
  }

  /** Deletes the temporary file. A snapshot that was committed stays. */
  close(): void {
    for (const fd of this.#descriptors.splice(0)) fs.closeSync(fd);
    fs.rmSync(this.#temporaryPath, { force: true });
  }

  #createTemporaryFile(): number {
    const fd = this.#withWriteError(() => fs.openSync(this.#temporaryPath, 'wx+', 0o600));
    this.#descriptors.push(fd);
    return fd;
  }

  #append(content: string | Buffer): void {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    this.#hash.update(bytes);
    this.#sizes.mainFile = this.#withWriteError(() => writeFully(this.#mainFile, bytes, this.#sizes.mainFile));
  }

  #withWriteError<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw createWriteError(this.file, cause);
    }
  }
}
