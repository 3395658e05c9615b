import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { type Coverage, formatMissedRanges, toLcov } from '../../tester/coverage/summary.ts';
import type { Flags } from '../flags.ts';
import { table } from './table.ts';
import { note, printLines } from './terminal.ts';

function coverageLines({ files, covered, total, percent }: Coverage): string[] {
  if (total === 0) return ['Coverage: the policies have no Lua'];
  const rows = files.map((it) => ({
    FILE: it.file,
    LINES: `${it.covered}/${it.total}`,
    COVERED: `${it.percent}%`,
    MISSED: formatMissedRanges(it),
  }));
  return [...table(rows), `Coverage: ${percent}%, ${covered} of ${total} lines`];
}

function writeLcov(file: string, coverage: Coverage): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, toLcov(coverage));
  } catch (cause) {
    throw new MoonsieveError('Invalid', `--lcov: ${describeError(cause)}`, { cause });
  }
}

/** Follows the report of the tests, whose JSON already holds it. Gives whether the threshold, if any, is met. */
export function reportCoverage(coverage: Coverage, { output, lcov, minCoverage = 0 }: Flags): boolean {
  if (output === 'table') printLines(['', ...coverageLines(coverage)]);
  if (output === 'junit') for (const line of coverageLines(coverage)) note(line);
  if (lcov !== undefined) writeLcov(lcov, coverage);
  const isMet = coverage.covered * 100 >= minCoverage * coverage.total;
  if (!isMet) note(`error: coverage is ${coverage.percent}%, and --min-coverage asks for ${minCoverage}%`);
  return isMet;
}
