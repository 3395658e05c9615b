import { dirname, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { STDIN } from '../../files/input.ts';
import { type ManifestEntry, parseEntry } from '../../files/manifest-entry.ts';
import { readFixtureFile } from '../../files/manifests.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import { matchesType, readType } from '../../model/type-match.ts';
import type { SuiteLoadCallbacks } from './case.ts';

// Reads fixtures, which are the Kubernetes objects that a test gives to a policy in place of a cluster.

/** Validates an object that is written inline. It checks only the fields that filters read, as an API server would. */
export const objectSchema = z.looseObject({
  apiVersion: z.string().min(1),
  kind: z.string().min(1),
  metadata: z
    .looseObject({
      name: z.string().nullish(),
      namespace: z.string().nullish(),
      labels: z.record(z.string(), z.string().nullable()).nullish(),
    })
    .nullish(),
});

/** Resolves a path that is relative to `file`. A file that is named "-" is never mistaken for standard input. */
export function resolveBeside(file: string, path: string): string {
  const joined = isAbsolute(path) ? path : join(dirname(file), path);
  return joined === STDIN ? `./${STDIN}` : joined;
}

export function readFixtureEntries(path: string, { onInput }: SuiteLoadCallbacks): Promise<ManifestEntry[]> {
  onInput?.(path);
  return readFixtureFile(path);
}

export async function readFixture(path: string, callbacks: SuiteLoadCallbacks): Promise<KubeObject[]> {
  return (await readFixtureEntries(path, callbacks)).map(parseEntry);
}

export function isOfType(selector: Selector, object: KubeObject): boolean {
  return matchesType(selector, readType(object));
}
