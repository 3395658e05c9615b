import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { cli } from './cli.ts';
import { tempDir, tempFile } from './temp.ts';

export const KEY = { MOONSIEVE_SNAPSHOT_KEY: 'a key that only tests use' };

interface Place {
  redis: { url: string };
  kubeconfig: string;
}

export const newPath = () => join(tempDir(), 'snapshot.json');

export const contentOf = (file: string) => JSON.parse(readFileSync(file, 'utf8'));

/** The path of a Selection with these selectors. */
export const selecting = (resourceSelectors: object[], spec: object = {}) =>
  tempFile(
    'selection.json',
    JSON.stringify({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name: 'saved' },
      spec: { resourceSelectors, ...spec },
    }),
  );

const run =
  (command: string) =>
  ({ redis, kubeconfig }: Place, args: string[], env: Record<string, string> = KEY) =>
    cli([command, '--redis', redis.url, '--kubeconfig', kubeconfig, ...args], { env });

export const trySnapshot = run('snapshot');
export const tryRestore = run('restore');

/** Takes one that must succeed, and gives its path. */
export async function snapshot(place: Place, ...args: string[]) {
  const out = newPath();
  expect(await trySnapshot(place, [...args, '--out', out])).toMatchObject({ code: 0, stderr: '' });
  return out;
}

/** Runs one that must succeed. `rows` are those of its table, as in `ConfigMap Created 2`. */
export async function restore(place: Place, ...args: string[]) {
  const { code, stdout, stderr } = await tryRestore(place, args);
  expect(code, stderr).toBe(0);
  return { stderr, rows: stdout.replace(/ +/g, ' ').trim().split('\n').slice(1) };
}

/** A copy with an edit, and with the checksum that the edit calls for. */
export function resigned(file: string, edit: (text: string) => string) {
  const body = edit(readFileSync(file, 'utf8').replace(/"checksum":.*\n$/, ''));
  const copy = newPath();
  writeFileSync(copy, `${body}"checksum":"sha256:${createHash('sha256').update(body).digest('hex')}"}\n`);
  return copy;
}
