import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSpecialFile } from '../../files/folders.ts';
import { createReadError, createWriteError, STDIN } from '../../files/input.ts';
import { listManifestFiles } from '../../files/manifests.ts';
import { type FileOptions, type FileSource, openFiles } from '../../files/source.ts';
import { toFailure } from '../../model/build-result.ts';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import type { Failure, ScriptFailure } from '../../model/result.ts';

// A folder of manifests can stand for a cluster. This file keeps what the folder holds in memory, and reads it again when
// it changes. It polls, because file system events miss a folder that is replaced, a link that moves, and network mounts.

export interface FolderOptions extends Omit<FileOptions, 'isOutputFile'> {
  /** The files and folders that hold the cluster's objects. */
  paths: readonly string[];
  /** The worker notes in this file which of them have held objects, so that it still knows after a restart. */
  memoryFile?: string;
}

export interface FolderContent extends FileSource {
  /** These files have held objects, and are now broken or hold none. */
  spoiltFiles: string[];
}

const POLL_MS = 300;
/** Looking at a large folder takes at most one part in this many of the time. */
const POLL_SPACING = 20;
/** A folder is read once it has stopped changing, or else after this long. */
const MAX_SETTLE_MS = 3000;

const EMPTIED =
  'not judged: the file no longer holds any object, as when the command that writes it fails. If that is right, delete it';

interface FolderListing {
  /** It changes whenever a file is written, added, replaced or deleted. */
  stamp: string;
  files: string[];
}

/** Opens the files as `select --from` does. Throws Invalid, and does so too for a pipe, which can be read only once. */
export async function openFolder({ paths, ...options }: FolderOptions): Promise<FileSource> {
  const pipe = paths.find((path) => path === STDIN || isSpecialFile(path));
  if (pipe === undefined) return openFiles(paths, options);
  throw new MoonsieveError('Invalid', 'a pipe cannot stand for a cluster: save it to a file', { file: pipe });
}

async function listFolder({ paths, ...options }: FolderOptions): Promise<FolderListing> {
  const present: string[] = [];
  const stampFile = (path: string): string => {
    try {
      const { ino, size, ctimeMs, mtimeMs } = statSync(path);
      present.push(path);
      return `${path} ${ino} ${size} ${ctimeMs} ${mtimeMs}`;
    } catch (cause) {
      return createReadError(path, cause).message;
    }
  };
  const lines = await listManifestFiles(paths, options).then(
    ({ files, broken }) => [...files.map(stampFile), ...broken.map(describeError)],
    (error) => [describeError(error)],
  );
  return { stamp: lines.join('\n'), files: present };
}

function addUnjudged(source: FileSource, unjudged: readonly ScriptFailure[]): FileSource {
  return {
    ...source,
    audit(spec) {
      const audit = source.audit(spec);
      return { ...audit, unjudged: [...unjudged, ...audit.unjudged] };
    },
  };
}

export class Folder {
  /** The objects as they were last read, or why they could not be. A run takes this once, and so sees one state. */
  content: FolderContent | Failure = { reason: 'NotReady', message: 'its files have not been read yet' };
  readonly #options: FolderOptions;
  #stamp?: string;
  /** These files exist, and have held objects at some reading. */
  #filled: string[];

  private constructor(options: FolderOptions) {
    const { memoryFile } = options;
    this.#options = options;
    this.#filled = memoryFile && existsSync(memoryFile) ? readFileSync(memoryFile, 'utf8').split('\0') : [];
  }

  static async open(options: FolderOptions): Promise<Folder> {
    const folder = new Folder(options);
    await folder.#read(await listFolder(options), true);
    return folder;
  }

  /** Resolves once `content` has been replaced. Rejects when the signal aborts. */
  async waitForChange(signal: AbortSignal): Promise<void> {
    let [previous, pauseMs] = [this.#stamp, POLL_MS];
    for (let unchangedAt = performance.now(); ; ) {
      await sleep(pauseMs, undefined, { signal });
      const started = performance.now();
      const listing = await listFolder(this.#options);
      pauseMs = Math.max(POLL_MS, (performance.now() - started) * POLL_SPACING);
      if (listing.stamp === this.#stamp) {
        unchangedAt = started;
      } else {
        // An editor may take a file away for a moment as it saves, and that must not end the file's matches.
        const isLate = previous !== this.#stamp && started - unchangedAt > MAX_SETTLE_MS;
        if ((listing.stamp === previous || isLate) && (await this.#read(listing, isLate))) return;
      }
      previous = listing.stamp;
    }
  }

  /** Returns false, and keeps the content, if the files changed while they were read and the caller can wait. */
  async #read({ stamp, files }: FolderListing, cannotWait: boolean): Promise<boolean> {
    const source = await openFolder(this.#options).catch(toFailure);
    const after = await listFolder(this.#options);
    const isTorn = after.stamp !== stamp;
    if (isTorn && !cannotWait) return false;
    this.#stamp = stamp;
    try {
      this.content = 'reason' in source ? source : this.#compareWithEarlier(source, files, isTorn);
    } catch (cause) {
      this.content = toFailure(createWriteError(this.#options.memoryFile ?? '', cause));
    }
    return true;
  }

  /** `kubectl get pods > pods.yaml` leaves the file empty until the cluster has answered, and an empty List if it refuses. */
  #compareWithEarlier(source: FileSource, files: readonly string[], isTorn: boolean): FolderContent {
    const { paths, allowEmpty, memoryFile } = this.#options;
    const { withObjects, broken } = source.listFiles();
    const earlier = new Set(this.#filled);
    this.#filled = files.filter((file) => withObjects.has(file) || earlier.has(resolve(file))).map((it) => resolve(it));
    if (memoryFile) writeFileSync(memoryFile, this.#filled.join('\0'), { mode: 0o600 });
    const spoiltFiles = files.filter(
      (file) => earlier.has(resolve(file)) && (broken.has(file) || (!withObjects.has(file) && !allowEmpty)),
    );
    const unjudged = spoiltFiles.filter((file) => !broken.has(file)).map((file) => ({ file, message: EMPTIED }));
    if (isTorn) unjudged.push({ file: paths[0] ?? '', message: 'it changed while it was being read' });
    return { ...addUnjudged(source, unjudged), spoiltFiles };
  }
}
