import { basename } from 'node:path';
import { mapConcurrently } from '../async/concurrency.ts';
import type { Engine } from '../engine/engine.ts';
import type { Result } from '../model/result.ts';
import { type Case, type Heading, type LoadContext, type Loaded, orInvalid, type Suite } from './case.ts';
import { compare, type Difference } from './comparison.ts';
import type { Collector } from './coverage/collector.ts';
import type { Coverage } from './coverage/summary.ts';
import type { Fate } from './fates.ts';
import { compareTransformed } from './transforms.ts';
import { runTrial } from './trial.ts';

/** Enough that one suite is being read while another is in the sandbox. */
const SUITES_AT_ONCE = 4;

export interface CaseReport extends Heading {
  status: 'passed' | 'failed' | 'skipped';
  /** It failed without a run, because the test itself is at fault. */
  invalid?: true;
  /** Why it was skipped, or is invalid. */
  message?: string;
  durationMs?: number;
  differences?: Difference[];
  objects?: Fate[];
  result?: Result;
}

/** What `-o json` prints. */
export interface TestReport {
  passed: number;
  failed: number;
  skipped: number;
  cases: CaseReport[];
  coverage?: Coverage;
}

export interface RunOptions extends LoadContext {
  /** Keeps the cases whose name or file contains this, in any letter case. */
  filter?: string;
  onPrint?: (heading: Heading, text: string) => void;
  coverage?: Collector;
  onCase?: (report: CaseReport) => void;
}

async function runCase(engine: Engine, test: Case, { onPrint, coverage }: RunOptions = {}): Promise<CaseReport> {
  const { file, line, name } = test;
  const start = performance.now();
  const { result, fates } = await runTrial(engine, test, {
    onPrint: (_index, text) => onPrint?.(test, text),
    trace: coverage?.tracing(test.definition),
  });
  const differences = [
    ...compare(test.expected, result, fates),
    ...(await compareTransformed(engine, test, { result, fates }, (text) => onPrint?.(test, text))),
  ];
  const status = differences.length > 0 ? 'failed' : 'passed';
  const durationMs = Math.round(performance.now() - start);
  return { file, line, name, status, durationMs, differences, objects: fates, result };
}

/** The cases of a suite that `filter` keeps. A suite that cannot be read is one invalid case, whatever the filter. */
export function loadSuite(suite: Suite, options: RunOptions): Promise<Loaded[]> {
  const wanted = options.filter?.toLowerCase() ?? '';
  const isWanted = ({ file, name }: Heading): boolean => [file, name].some((it) => it.toLowerCase().includes(wanted));
  return orInvalid({ file: suite.file, name: basename(suite.file) }, async () =>
    (await suite.load(options)).filter(isWanted),
  );
}

async function reportOn(engine: Engine, loaded: Loaded, options: RunOptions): Promise<CaseReport> {
  if (!('why' in loaded)) return runCase(engine, loaded, options);
  const { why, ...rest } = loaded;
  return why === 'skipped' ? { ...rest, status: 'skipped' } : { ...rest, status: 'failed', invalid: true };
}

export function countCases(cases: readonly CaseReport[]): Omit<TestReport, 'cases' | 'coverage'> {
  const count = (wanted: CaseReport['status']): number => cases.filter(({ status }) => status === wanted).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}

/** The cases are reported in the order of their suites, and of their files. */
export async function runSuites(
  engine: Engine,
  suites: readonly Suite[],
  options: RunOptions = {},
): Promise<TestReport> {
  const bySuite = await mapConcurrently(suites, SUITES_AT_ONCE, async (suite) => {
    const reports: CaseReport[] = [];
    for (const loaded of await loadSuite(suite, options)) {
      const report = await reportOn(engine, loaded, options);
      options.onCase?.(report);
      reports.push(report);
    }
    return reports;
  });
  const cases = bySuite.flat();
  return { ...countCases(cases), cases };
}
