import { MoonsieveError, placed } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { apiVersionOf, type KubeObject, objectKey, refOf, splitApiVersion } from '../model/object.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import type { ListQuery, Page, Source } from '../model/source.ts';
import type { Warn } from './document.ts';
import { type Entry, readEntries, withoutRepeats } from './objects.ts';

const PAGE_SIZE = 500;

export interface FileOptions {
  /** What `serverVersion` answers. Files do not say, so without it a Classifier's version constraints fail. */
  serverVersion?: string;
  onWarning?: Warn;
}

function listOf(entries: readonly Entry[]): Buffer {
  const items = entries.flatMap(({ content }, index) => [
    Buffer.from(index === 0 ? '{"items":[' : ','),
    Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content)),
  ]);
  return Buffer.concat([...items, Buffer.from(']}')]);
}

function* pagesOf(entries: readonly Entry[], kind: string): Generator<Page> {
  for (const apiVersion of new Set(entries.map((entry) => entry.apiVersion))) {
    const typed = entries.filter((entry) => entry.apiVersion === apiVersion);
    for (let start = 0; start < typed.length; start += PAGE_SIZE) {
      yield { apiVersion, kind, json: listOf(typed.slice(start, start + PAGE_SIZE)) };
    }
  }
}

function isOfType({ apiVersion, kind }: Entry, query: ListQuery): boolean {
  if (kind !== query.kind) return false;
  const { group, version } = splitApiVersion(apiVersion);
  return group === query.group && version === (query.version ?? version);
}

/** Files cannot convert between versions as a server does, or know that a kind is misspelt. */
function warningFor(entries: readonly Entry[], query: ListQuery, found: readonly Entry[]): string | undefined {
  const wanted = `${apiVersionOf(query.group, query.version ?? '*')} ${query.kind}`;
  const alike = entries.filter(
    (entry) => entry.kind.toLowerCase() === query.kind.toLowerCase() && !isOfType(entry, query),
  );
  const types = (some: Entry[]): string => [...new Set(some.map((it) => `${it.apiVersion} ${it.kind}`))].join(', ');
  if (found.length === 0) return `the files hold no ${wanted}${alike.length > 0 ? `, only ${types(alike)}` : ''}`;
  const missed = alike.filter((entry) => splitApiVersion(entry.apiVersion).group === query.group);
  return missed.length > 0 ? `the files also hold ${types(missed)}, which ${wanted} does not select` : undefined;
}

/** A result tells objects apart by name, which a manifest with `generateName` has yet to get. */
function namelessWarning(found: readonly Entry[]): string | undefined {
  const nameless = found.filter(({ name }) => name === '');
  const alike = [...groupBy(nameless, objectKey).values()].find((group) => group.length > 1);
  if (!alike) return undefined;
  const [{ kind, origin }] = alike;
  return placed(
    `${alike.length} ${kind} objects have no name: each is judged, but they are reported as one`,
    origin.field([]),
  );
}

function sourceOf(entries: readonly Entry[], { serverVersion, onWarning }: FileOptions): Source {
  const warned = new Set<string>();
  return {
    async *list(query, signal) {
      let found = entries.filter((entry) => isOfType(entry, query));
      // Without a version, one object may have been found under two.
      if (query.version === undefined) {
        found = [...new Map(found.map((entry) => [entry.name === '' ? entry : objectKey(entry), entry])).values()];
      }
      for (const warning of onWarning ? [warningFor(entries, query, found), namelessWarning(found)] : []) {
        if (!warning || warned.has(warning)) continue;
        warned.add(warning);
        onWarning?.(warning);
      }
      for (const page of pagesOf(found, query.kind)) {
        signal?.throwIfAborted();
        yield page;
      }
    },
    async serverVersion() {
      if (serverVersion !== undefined) return serverVersion;
      throw new MoonsieveError(
        'Invalid',
        "files do not tell a cluster's Kubernetes version: give --kubernetes-version",
      );
    },
  };
}

/** A Source over files, folders and `-`. All of the input is read and checked here: bad input throws Invalid. */
export async function openFiles(paths: readonly string[], options: FileOptions = {}): Promise<Source> {
  return sourceOf(await readEntries(paths, options.onWarning), options);
}

/** A Source over objects that a program holds. */
export function objectSource(objects: readonly KubeObject[], serverVersion?: string): Source {
  const entries = objects.map((content) => ({ ...refOf(content), origin: NO_ORIGIN, content }));
  return sourceOf(withoutRepeats(entries), { serverVersion });
}
