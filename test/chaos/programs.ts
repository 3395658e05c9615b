import { createWriteStream, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { startCli } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { skewClock } from '../support/skewed-clock.ts';
import { childrenOf, type Process } from './processes.ts';

/** Starts workers and controllers of the built CLI, and keeps track of what a check needs to know after they have gone. */
export function createLauncher(commonFlags: string[], patienceMs: number) {
  /** Every sandbox process that was ever seen, so that an orphan is still known. */
  const sandboxes = new Map<string, Process>();
  /** A complaint for each program that ended without being told to. */
  const crashes: string[] = [];

  const logFolder = process.env.CHAOS_LOGS;
  if (logFolder) mkdirSync(logFolder, { recursive: true });

  async function launch(command: 'worker' | 'controller', flags: string[], skewMs = 0) {
    const env = skewMs === 0 ? undefined : skewClock(skewMs);
    const { child, output, exited, kill } = startCli([command, ...commonFlags, '--listen', '0', ...flags], { env });
    if (logFolder) child.stderr.pipe(createWriteStream(join(logFolder, `${command}-${child.pid}.log`)));
    let isStopping = false;
    void exited.then(({ code, stderr }) => {
      if (!isStopping) crashes.push(`a ${command} exited with ${code}: ${stderr.slice(-1000)}`);
    });
    const greeting = new RegExp(`^.*"${command} started".*$`, 'm');
    const { port } = await eventually(() => JSON.parse(greeting.exec(output.stderr)?.[0] ?? ''), patienceMs);
    const pid = child.pid as number;

    function listSandboxes() {
      const children = child.exitCode === null && !child.signalCode ? childrenOf(pid) : [];
      for (const sandbox of children) sandboxes.set(`${sandbox.pid}/${sandbox.started}`, sandbox);
      return children;
    }

    return {
      child,
      pid,
      sandboxes: listSandboxes,
      isLeading: () => output.stderr.lastIndexOf('"became leader"') > output.stderr.lastIndexOf('"stopped leading"'),
      metrics: async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text(),
      stop(signal: NodeJS.Signals) {
        isStopping = true;
        listSandboxes();
        return kill(signal);
      },
    };
  }

  return { launch, sandboxes, crashes };
}

export type Program = Awaited<ReturnType<ReturnType<typeof createLauncher>['launch']>>;
