// Reads the test cases of Polaris. Set POLARIS to a checkout of github.com/FairwindsOps/polaris at commit c0e23a2.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cliJson } from '../support/cli.ts';

export type PolarisCategory = 'Security' | 'Reliability' | 'Efficiency';

/** One file of Polaris' tests. It may hold several objects. */
export interface PolarisCase {
  check: string;
  /** The file's name without `.yaml`, such as `failure.pod`. */
  name: string;
  path: string;
  /** Whether Polaris reports at least one of the file's objects. */
  isFailure: boolean;
}

function findCorpus(): string {
  const folder = process.env.POLARIS;
  if (!folder) throw new Error('Set POLARIS to a checkout of github.com/FairwindsOps/polaris at commit c0e23a2.');
  return folder;
}

/** Lists the names of Polaris' built-in checks in these categories, sorted. */
export function listChecks(...categories: PolarisCategory[]): string[] {
  const folder = join(findCorpus(), 'pkg/config/checks');
  return readdirSync(folder)
    .filter((file) => {
      const category = /^category: (\w+)/m.exec(readFileSync(join(folder, file), 'utf8'))?.[1];
      return categories.some((wanted) => wanted === category);
    })
    .map((file) => file.replace(/\.yaml$/, ''))
    .sort();
}

/** Lists the cases of one check, sorted. The `mutated` files are the output of Polaris' fixes, and are no cases. */
export function listCases(check: string): PolarisCase[] {
  const folder = join(findCorpus(), 'test/checks', check);
  return readdirSync(folder)
    .filter((file) => /^(success|failure)/.test(file))
    .sort()
    .map((file) => ({
      check,
      name: file.replace(/\.yaml$/, ''),
      path: join(folder, file),
      isFailure: file.startsWith('failure'),
    }));
}

/**
 * Runs `moonsieve select` on one case, and returns the messages of all the matches. `args` are the policies and any flags.
 * Throws unless every object was judged, so that a failed run never counts as a success.
 */
export async function findMessages({ path }: PolarisCase, args: string[]): Promise<string[]> {
  const { code, results, stderr } = await cliJson(['select', ...args, '--from', path]);
  if (code !== 0) throw new Error(`${path}: exit ${code}: ${stderr}${JSON.stringify(results)}`);
  const matches: { message?: string }[] = results.flatMap((result: { matches: unknown[] }) => result.matches);
  return matches.map(({ message }) => message ?? '');
}

/** Returns the names of the cases of `check` on which `moonsieve select` with `args` and Polaris disagree. */
export async function findDisagreements(check: string, args: string[]): Promise<string[]> {
  const names: string[] = [];
  for (const polarisCase of listCases(check)) {
    const isMatched = (await findMessages(polarisCase, args)).length > 0;
    if (isMatched !== polarisCase.isFailure) names.push(polarisCase.name);
  }
  return names;
}
