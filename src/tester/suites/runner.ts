import { basename } from 'node:path';
import { mapConcurrently } from '../../async/concurrency.ts';
import type { Engine } from '../../engine/engine.ts';
import type { Result } from '../../model/result.ts';
import type { CoverageCollector } from '../coverage/collector.ts';
import type { Coverage } from '../coverage/summary.ts';
import type { ObjectOutcome } from '../object-outcomes.ts';
import { compareTransformed } from '../transform-comparison.ts';
import { runTrial } from '../trial.ts';
import {
  type CaseHeading,
  type LoadedCase,
  loadOrMarkInvalid,
  type SuiteLoadCallbacks,
  type TestCase,
  type TestSuite,
} from './case.ts';
import { type CaseDifference, compareResult } from './comparison.ts';

// Runs the cases of test suites for `moonsieve test`, and builds the report.

/** This is enough for one suite to be read from disk while another runs in the sandbox. */
const SUITES_AT_ONCE = 4;

export interface CaseReport extends CaseHeading {
  status: 'passed' | 'failed' | 'skipped';
  /** The case failed without being run, because it is written wrongly. */
  invalid?: true;
  /** It says why the case was skipped or is invalid. */
  message?: string;
  durationMs?: number;
  differences?: CaseDifference[];
  objects?: ObjectOutcome[];
  result?: Result;
}

/** `moonsieve test -o json` prints this. */
export interface TestReport {
  passed: number;
  failed: number;
  skipped: number;
  cases: CaseReport[];
  coverage?: Coverage;
}

export interface TestRunOptions extends SuiteLoadCallbacks {
  /** Keeps the cases whose name or file contains this, in any letter case. */
  filter?: string;
  onPrint?: (heading: CaseHeading, text: string) => void;
  coverage?: CoverageCollector;
  onCase?: (report: CaseReport) => void;
}

async function runCase(
  engine: Engine,
  test: TestCase,
  { onPrint, coverage }: TestRunOptions = {},
): Promise<CaseReport> {
  const { file, line, name } = test;
  const start = performance.now();
  const observation = await runTrial(engine, test, {
    onPrint: (_index, text) => onPrint?.(test, text),
    trace: coverage?.traceRun(test.definition),
  });
  const { result, objectOutcomes: objects } = observation;
  const differences = [
    ...compareResult(test.expected, result, objects),
    ...(await compareTransformed(engine, test, observation, (text) => onPrint?.(test, text))),
  ];
  const status = differences.length > 0 ? 'failed' : 'passed';
  const durationMs = Math.round(performance.now() - start);
  return { file, line, name, status, durationMs, differences, objects, result };
}

/** Loads the cases that `filter` keeps. A suite that cannot be read gives one invalid case, whatever the filter. */
export function loadSuite(suite: TestSuite, options: TestRunOptions): Promise<LoadedCase[]> {
  const filter = options.filter?.toLowerCase() ?? '';
  const matchesFilter = ({ file, name }: CaseHeading): boolean =>
    [file, name].some((it) => it.toLowerCase().includes(filter));
  return loadOrMarkInvalid({ file: suite.file, name: basename(suite.file) }, async () =>
    (await suite.load(options)).filter(matchesFilter),
  );
}

async function reportCase(engine: Engine, loaded: LoadedCase, options: TestRunOptions): Promise<CaseReport> {
  if (!('why' in loaded)) return runCase(engine, loaded, options);
  const { why, ...rest } = loaded;
  return why === 'skipped' ? { ...rest, status: 'skipped' } : { ...rest, status: 'failed', invalid: true };
}

export function countCases(cases: readonly CaseReport[]): Omit<TestReport, 'cases' | 'coverage'> {
  const count = (status: CaseReport['status']): number => cases.filter((it) => it.status === status).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}

/** Runs every case. The report lists them in the order of `suites`, and within a suite in the order of its file. */
export async function runSuites(
  engine: Engine,
  suites: readonly TestSuite[],
  options: TestRunOptions = {},
): Promise<TestReport> {
  const bySuite = await mapConcurrently(suites, SUITES_AT_ONCE, async (suite) => {
    const reports: CaseReport[] = [];
    for (const loaded of await loadSuite(suite, options)) {
      const report = await reportCase(engine, loaded, options);
      options.onCase?.(report);
      reports.push(report);
    }
    return reports;
  });
  const cases = bySuite.flat();
  return { ...countCases(cases), cases };
}
