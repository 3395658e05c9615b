import { Engine } from '../../engine/engine.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { createCollector } from '../../tester/coverage/collector.ts';
import { findSuites } from '../../tester/discovery.ts';
import { runSuites, type TestReport } from '../../tester/runner.ts';
import { type Flags, limitsOf, type Run } from '../flags.ts';
import { reportCoverage } from '../output/coverage.ts';
import { flushStdout } from '../output/stdout.ts';
import { note, notePrinted, progress, warn, warningOnce } from '../output/terminal.ts';
import { printReport } from '../output/tests.ts';

function exitCodeOf({ failed, cases }: TestReport): number {
  if (cases.some(({ invalid }) => invalid)) return 2;
  return failed > 0 ? 1 : 0;
}

function whyNothingRan({ skipped }: TestReport, paths: string[], { filter }: Flags): string {
  if (skipped > 0) return 'no test ran: all were skipped';
  if (filter !== undefined) return `no test in ${paths.join(', ')} has ${JSON.stringify(filter)} in its name or path`;
  return `no tests in ${paths.join(', ')}: a test file is named *.test.yaml, and \`moonsieve init\` writes one`;
}

async function runOnce(
  engine: Engine,
  paths: string[],
  flags: Flags,
  onInput?: (path: string) => void,
): Promise<number> {
  const isMeasured = flags.coverage || flags.lcov !== undefined || flags.minCoverage !== undefined;
  const coverage = isMeasured ? createCollector() : undefined;
  let done = 0;
  const report = await runSuites(engine, findSuites(paths), {
    filter: flags.filter,
    coverage,
    onInput,
    onWarning: warningOnce(),
    onPrint: ({ file, name }, text) => notePrinted(`${file}: ${name}`, text),
    onCase: () => progress(`${++done} cases run`),
  });
  const hasRun = report.passed + report.failed > 0;
  if (hasRun) report.coverage = await coverage?.finish(engine, paths, warn);
  await printReport(report, flags);
  const isCovered = !report.coverage || reportCoverage(report.coverage, flags);
  if (hasRun) return exitCodeOf(report) || (isCovered ? 0 : 1);
  note(`error: ${whyNothingRan(report, paths, flags)}`);
  return 2;
}

async function watch(engine: Engine, paths: string[], flags: Flags): Promise<number> {
  const { trackInputs } = await import('../../tester/changes.ts');
  for (;;) {
    const inputs = trackInputs(paths);
    const code = await runOnce(engine, paths, flags, (path) => inputs.record(path));
    if (!(await flushStdout())) return code;
    note('Waiting for changes. Ctrl-C stops.');
    note('');
    await inputs.changed();
  }
}

export const run: Run = async (args, flags) => {
  if (args.includes('-')) throw new MoonsieveError('Invalid', 'a test names files beside it, so it cannot be on stdin');
  const paths = args.length > 0 ? args : ['.'];
  // Cases are small, so a second process would spend more on starting and compiling than it saved.
  const engine = new Engine({ limits: limitsOf(flags), processes: 1 });
  try {
    engine.warm();
    return await (flags.watch ? watch : runOnce)(engine, paths, flags);
  } finally {
    await engine.close();
  }
};
