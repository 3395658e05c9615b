import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import type { Engine } from '../../engine/engine.ts';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { formatCoverage, formatLcov } from '../../report/coverage.ts';
import { formatJunit } from '../../report/junit.ts';
import { formatTestReport, listQuotedFiles } from '../../report/tests.ts';
import type { Coverage } from '../../tester/coverage/summary.ts';
import type { TestReport } from '../../tester/suites/runner.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { LUA_PATH_FLAG, switchSchema, textSchema } from '../flags.ts';
import { LIMIT_FLAGS, withEngine } from '../policies.ts';
import { flushStdout } from '../stdout.ts';
import {
  createWarnOnce,
  printJson,
  printLines,
  printNote,
  printScriptOutput,
  showProgress,
  warn,
} from '../terminal.ts';

const percentageSchema = z
  .string()
  .regex(/^(?:100(?:\.0+)?|\d{1,2}(?:\.\d+)?)%?$/, 'must be a percentage, from 0 to 100')
  .transform(Number.parseFloat);

const FLAGS = {
  '--filter <text>': { help: 'run only the cases whose name or path contains this', type: textSchema },
  '--watch': { help: 'run again whenever a test, policy or fixture changes', type: switchSchema },
  '--coverage': { help: 'show which Lua lines no case ran', type: switchSchema },
  '--lcov <file>': { help: 'also write the coverage to this file', type: textSchema },
  '--min-coverage <percent>': { help: 'fail if less of the Lua lines ran', type: percentageSchema },
  '-o, --output <format>': { help: 'what to print', type: z.enum(['table', 'json', 'junit']), default: 'table' },
  ...LUA_PATH_FLAG,
  ...LIMIT_FLAGS,
} satisfies FlagSet;

type TestFlags = FlagValues<typeof FLAGS>;

export const testCommand = defineCommand({
  usage: 'test [path...]',
  summary: "Run policy tests: *.test.yaml, and Argo CD's, k8s-cleaner's and Sveltos' own layouts",
  flags: FLAGS,
  examples: [
    'moonsieve test',
    'moonsieve test policies/ --filter pending --watch',
    'moonsieve test resource_customizations/ -o junit > report.xml',
  ],
  async run([given], flags) {
    if (given.includes('-')) {
      throw new MoonsieveError('Invalid', 'a test names files beside it, so it cannot be on stdin');
    }
    const paths = given.length > 0 ? given : ['.'];
    // Cases are small, so a second process would spend more on starting and compiling than it saved.
    return withEngine({ ...flags, processes: 1 }, (engine) => {
      engine.warm();
      return flags.watch ? watchTests(engine, paths, flags) : runTests(engine, paths, flags);
    });
  },
});

/** Runs the tests after every change, until the reader of stdout has gone or the user interrupts. */
async function watchTests(engine: Engine, paths: string[], flags: TestFlags): Promise<number> {
  const { watchInputs } = await import('../../tester/suites/input-watcher.ts');
  for (;;) {
    const inputs = watchInputs(paths);
    const code = await runTests(engine, paths, flags, (path) => inputs.record(path));
    if (!(await flushStdout())) return code;
    printNote('Waiting for changes. Ctrl-C stops.');
    printNote('');
    await inputs.waitForChange();
  }
}

/** Runs the tests once, prints the report, and returns the exit code. `onInput` is told of each file that they read. */
async function runTests(
  engine: Engine,
  paths: string[],
  flags: TestFlags,
  onInput?: (path: string) => void,
): Promise<number> {
  const { findSuites } = await import('../../tester/suites/discovery.ts');
  const { runSuites } = await import('../../tester/suites/runner.ts');
  const isMeasured = flags.coverage || flags.lcov !== undefined || flags.minCoverage !== undefined;
  const coverage = isMeasured
    ? (await import('../../tester/coverage/collector.ts')).createCoverageCollector(flags.luaPath)
    : undefined;
  let done = 0;
  const report = await runSuites(engine, findSuites(paths), {
    filter: flags.filter,
    luaPath: flags.luaPath,
    coverage,
    onInput,
    onWarning: createWarnOnce(),
    onPrint: ({ file, name }, text) => printScriptOutput(`${file}: ${name}`, text),
    onCase: () => showProgress(`${++done} cases run`),
  });
  const hasRun = report.passed + report.failed > 0;
  if (hasRun) report.coverage = await coverage?.finish(engine, paths, warn);
  await printTestReport(report, flags);
  const isCovered = !report.coverage || reportCoverage(report.coverage, flags);
  if (!hasRun) {
    printNote(`error: ${explainEmptyRun(report, paths, flags)}`);
    return 2;
  }
  if (report.cases.some(({ invalid }) => invalid)) return 2;
  return report.failed > 0 || !isCovered ? 1 : 0;
}

function explainEmptyRun({ skipped }: TestReport, paths: string[], { filter }: TestFlags): string {
  if (skipped > 0) return 'no test ran: all were skipped';
  if (filter !== undefined) return `no test in ${paths.join(', ')} has ${JSON.stringify(filter)} in its name or path`;
  return `no tests in ${paths.join(', ')}: a test file is named *.test.yaml, and \`moonsieve init\` writes one`;
}

async function printTestReport(report: TestReport, { output }: TestFlags): Promise<void> {
  if (output === 'json') return printJson(report);
  const sources = new Map<string, string>();
  for (const file of listQuotedFiles(report)) {
    const { decodeText, readInput } = await import('../../files/input.ts');
    // The file may have been moved since the run read it.
    const input = await readInput(file).catch(() => undefined);
    if (input) sources.set(file, decodeText(input).text);
  }
  printLines(output === 'junit' ? formatJunit(report, sources) : formatTestReport(report, sources));
}

/** Prints the coverage, unless the report's JSON already holds it. Returns whether it reaches `--min-coverage`. */
function reportCoverage(coverage: Coverage, { output, lcov, minCoverage = 0 }: TestFlags): boolean {
  if (output === 'table') printLines(['', ...formatCoverage(coverage)]);
  if (output === 'junit') for (const line of formatCoverage(coverage)) printNote(line);
  if (lcov !== undefined) writeLcov(lcov, coverage);
  const isMet = coverage.covered * 100 >= minCoverage * coverage.total;
  if (!isMet) printNote(`error: coverage is ${coverage.percent}%, and --min-coverage asks for ${minCoverage}%`);
  return isMet;
}

function writeLcov(file: string, coverage: Coverage): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, formatLcov(coverage));
  } catch (cause) {
    throw new MoonsieveError('Invalid', `--lcov: ${describeError(cause)}`, { cause });
  }
}
