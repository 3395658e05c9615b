import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../../test/support/temp.ts';

export const PODS = 10_000;
export const POLICY_FILE = join(import.meta.dirname, 'pod-hygiene.lua');
export const POLICY = readFileSync(POLICY_FILE, 'utf8');

export function makePodsFile(): string {
  const file = join(tempDir(), 'pods.json');
  execFileSync(process.execPath, [join(import.meta.dirname, 'make-pods.mjs'), `${PODS}`, file]);
  return file;
}

export const readPods = (file: string): any[] => JSON.parse(readFileSync(file, 'utf8')).items;

/** Every Pod of the workload that has finished has succeeded. */
export const isUnfinished = ({ status }: any): boolean => status.phase !== 'Succeeded';

/** What the policy matches, worked out without Lua, in the form of `summary`. */
export function expectedMatches(file: string): string[] {
  const messageOf = ({ spec, status }: any): string | undefined =>
    [
      ...spec.containers.flatMap(({ name, image, resources }: any) => [
        image.endsWith(':latest') && `container ${name} uses latest`,
        !resources.limits && `container ${name} has no limits`,
      ]),
      ...status.containerStatuses.map(({ restartCount }: any) => restartCount > 20 && `restarts: ${restartCount}`),
    ].findLast(Boolean);
  const verdicts = readPods(file).map((pod: any) => ({
    ...pod.metadata,
    message: messageOf(pod),
  }));
  return summary(verdicts.filter(({ message }: any) => message));
}

export const summary = (matches: { name: string; message?: string }[] = []) =>
  matches.map(({ name, message }) => `${name}: ${message}`).sort();
