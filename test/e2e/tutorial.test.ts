import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../support/binaries.ts';
import { ROOT } from '../support/cli.ts';
import { cluster, startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { killOnExit } from '../support/process.ts';
import { startRedis } from '../support/redis.ts';
import { tempDir } from '../support/temp.ts';

// This test follows docs/tutorial.md and docs/clean-ups.md as a reader would. It saves each `yaml` block to the file that the sentence before
// it names, and types each command of a `console` block into a shell. The `sh` blocks need npm, kind or Docker, so the
// test provides what they would: the CLI on PATH, two clusters and a Redis.

type TutorialStep = { file: string; content: string; append: boolean } | { command: string; output: string };

const readPage = (name: string) => readFileSync(`${ROOT}docs/${name}.md`, 'utf8');

function findCodeBlocks(page: string) {
  const blocks = page.matchAll(/([^\n]*)\n\n```(\w*)\n(.*?)```/gs);
  return [...blocks].map(([, sentence = '', language = '', content = '']) => ({ sentence, language, content }));
}

function parseSteps(page: string): TutorialStep[] {
  return findCodeBlocks(page).flatMap(({ sentence, language, content }): TutorialStep[] => {
    if (language === 'sh') return [];
    if (language === 'console') {
      const commands = content.split(/^\$ (.*)\n/m);
      expect(commands.shift()).toBe('');
      return commands.flatMap((command, at) => (at % 2 ? [] : [{ command, output: commands[at + 1] ?? '' }]));
    }
    const [, verb, file] = /(Save this as|Add these lines to the end of) `(.+?)`/.exec(sentence) ?? [];
    if (!file) throw new Error(`the tutorial does not say what to do with this block:\n${content}`);
    return [{ file, content, append: verb !== 'Save this as' }];
  });
}

const maskWhatVaries = (output: string) =>
  output
    .replace(/Z \((?:in \w+|\w+ ago)\) */g, 'Z ')
    // This total includes the API server's own ConfigMaps.
    .replace(/^(Action\/tidy .* of )\d+/, '$1<listed>')
    .replace(/SINCE +UNTIL/g, 'SINCE UNTIL')
    .replace(/\b[\da-f]{16}\b/g, '<run>')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, '<time>')
    .replace(/\b\d{13}-\d+\b/g, '<cursor>')
    .replace(/ (?:\dm)?\d+s +/g, ' <age> ');

/** Returns a folder to put on PATH, with the built CLI and the test servers' kubectl. */
function installPrograms(): string {
  const folder = tempDir();
  const script = `#!/bin/sh\nexec '${process.execPath}' '${ROOT}dist/workers/cli.js' "$@"\n`;
  writeFileSync(join(folder, 'moonsieve'), script, { mode: 0o755 });
  symlinkSync(findProgram('kubectl') as string, join(folder, 'kubectl'));
  return folder;
}

/** Runs one command line in a shell. The command is killed if it outlives the test. */
async function runCommand(command: string, options: { cwd: string; env: NodeJS.ProcessEnv }) {
  const child = spawn('/bin/sh', ['-c', `exec ${command}`], { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  void closed.then(killOnExit(child.pid as number));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
  return { command, code, stdout: maskWhatVaries(stdout), stderr };
}

async function followPage(page: string, kubeconfigs: string[]) {
  const redis = await startRedis();
  onTestFinished(() => redis.kill());
  const cwd = tempDir();
  const env = {
    PATH: [installPrograms(), process.env.PATH].join(delimiter),
    HOME: tempDir(),
    TMPDIR: process.env.TMPDIR,
    KUBECONFIG: kubeconfigs.join(delimiter),
    MOONSIEVE_REDIS: redis.url,
  };
  const steps = parseSteps(page);
  expect(steps.filter((step) => 'command' in step)).toHaveLength(page.match(/^\$ /gm)?.length ?? -1);
  for (const step of steps) {
    if ('file' in step) {
      (step.append ? appendFileSync : writeFileSync)(join(cwd, step.file), step.content);
      continue;
    }
    const { command, output } = step;
    if (command.endsWith(' &')) {
      void runCommand(command.slice(0, -' &'.length), { cwd, env });
      continue;
    }
    const expected = { command, code: 0, stdout: maskWhatVaries(output), stderr: '' };
    const check = async () => expect(await runCommand(command, { cwd, env })).toEqual(expected);
    // The feed shows a change only once the worker has seen it. Every other command must be right the first time.
    await (command === 'moonsieve events' ? eventually(check) : check());
  }
}

async function startOwnCluster(context: string) {
  const own = await startCluster();
  onTestFinished(() => own.stop());
  return own.kubeconfig({ [context]: {} });
}

test("the tutorial's commands print what it shows", async () => {
  // The east is the shared cluster, so the namespace gets a unique name. It keeps its length, and so do the columns.
  const namespace = `t${randomBytes(4).toString('hex')}`.slice(0, 'tutorial'.length);
  const kubeconfigs = [cluster.kubeconfig({ 'kind-east': {} }), await startOwnCluster('kind-west')];
  await followPage(readPage('tutorial').replaceAll('tutorial', namespace), kubeconfigs);
});

test("the weekly clean-up's commands print what it shows", async () => {
  await followPage(readPage('clean-ups'), [await startOwnCluster('kind-east')]);
});

test('the tutorial keeps the commands that are not tested to installing, getting servers and cleaning up', () => {
  const untested = findCodeBlocks(readPage('tutorial')).filter(({ language }) => language === 'sh');
  const programs = untested.flatMap(({ content }) => content.match(/^\S+/gm) ?? []);
  expect(new Set(programs)).toEqual(new Set(['npm', 'mkdir', 'kind', 'docker', 'export', 'kill']));
});
