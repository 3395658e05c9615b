import { dirname, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { STDIN } from '../files/input.ts';
import { readFixtureFile } from '../files/manifests.ts';
import { type ManifestEntry, parseEntry } from '../files/objects.ts';
import type { KubeObject } from '../model/object.ts';
import type { Selector } from '../model/selection.ts';
import { matchesType, readType } from '../model/type-match.ts';
import type { LoadContext } from './case.ts';

/** An object that is given in place. These are the fields that filters read, and an API server asks the same of them. */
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

/** A path that `file` gives, as a path from the working directory. */
export function besides(file: string, path: string): string {
  const joined = isAbsolute(path) ? path : join(dirname(file), path);
  return joined === STDIN ? `./${STDIN}` : joined;
}

export function readFixtureEntries(path: string, { onInput }: LoadContext): Promise<ManifestEntry[]> {
  onInput?.(path);
  return readFixtureFile(path);
}

export async function readFixture(path: string, context: LoadContext): Promise<KubeObject[]> {
  return (await readFixtureEntries(path, context)).map(parseEntry);
}

export function isOfType(selector: Selector, object: KubeObject): boolean {
  return matchesType(selector, readType(object));
}
