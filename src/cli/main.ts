import { Command, CommanderError } from 'commander';
import { MoonsieveError } from '../model/errors.ts';
import { escapeText, shorten } from '../model/text.ts';
import type { AddCommand } from './command.ts';
import { readPackageInfo } from './package-info.ts';
import { flushStdout, writeStdout } from './stdout.ts';
import { printError } from './terminal.ts';

// This is the `moonsieve` program. It lists the commands, runs the one that was asked for, and turns an error into a
// message and an exit code.

/** The help shows the commands in this order, under these headings. */
const COMMANDS: Record<string, Record<string, () => Promise<AddCommand>>> = {
  'On this machine:': {
    select: async () => (await import('./commands/select.ts')).selectCommand,
    query: async () => (await import('./commands/query.ts')).queryCommand,
    up: async () => (await import('./commands/up.ts')).upCommand,
    policies: async () => (await import('./commands/policies.ts')).policiesCommand,
    test: async () => (await import('./commands/test.ts')).testCommand,
    check: async () => (await import('./commands/check.ts')).checkCommand,
    init: async () => (await import('./commands/init.ts')).initCommand,
    capture: async () => (await import('./commands/capture.ts')).captureCommand,
  },
  'On a fleet, through Redis:': {
    worker: async () => (await import('./commands/worker.ts')).workerCommand,
    workers: async () => (await import('./commands/workers.ts')).workersCommand,
    controller: async () => (await import('./commands/controller.ts')).controllerCommand,
    serve: async () => (await import('./commands/serve.ts')).serveCommand,
    submit: async () => (await import('./commands/submit.ts')).submitCommand,
    diff: async () => (await import('./commands/diff.ts')).diffCommand,
    status: async () => (await import('./commands/status.ts')).statusCommand,
    history: async () => (await import('./commands/history.ts')).historyCommand,
    get: async () => (await import('./commands/get.ts')).getCommand,
    remove: async () => (await import('./commands/remove.ts')).removeCommand,
    events: async () => (await import('./commands/events.ts')).eventsCommand,
    snapshot: async () => (await import('./commands/snapshot.ts')).snapshotCommand,
    restore: async () => (await import('./commands/restore.ts')).restoreCommand,
    cluster: async () => (await import('./commands/cluster.ts')).clusterCommand,
  },
};

/** Declaring all the commands takes as long as running a small test, so one that `firstArgument` names is the only one. */
async function createProgram(firstArgument: string, onExitCode: (code: number) => void): Promise<Command> {
  const { version, description } = readPackageInfo();
  const program = new Command('moonsieve')
    .description(description)
    .version(version)
    .exitOverride()
    // Commander quotes the argument that it refuses, so its message is escaped and cut as any other is.
    .configureOutput({
      writeOut: writeStdout,
      outputError: (text, write) => write(`${escapeText(shorten(text.trimEnd().replace('\n(Did', ' (Did')))}\n`),
    })
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText(
      'after',
      '\nExit code: 0 if all went well, 1 if a result failed or is overdue or a test failed, 2 if the command could not be carried out, 3 if a match counts for select --fail-on.',
    );
  const isNamed = Object.values(COMMANDS).some((commands) => Object.hasOwn(commands, firstArgument));
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const [name, load] of Object.entries(commands)) {
      if (!isNamed || name === firstArgument) (await load())(program, onExitCode);
    }
  }
  return program;
}

async function runCommand(argv: string[]): Promise<number> {
  let code = 0;
  try {
    const program = await createProgram(argv[2] ?? '', (exitCode) => {
      code = exitCode;
    });
    await program.parseAsync(argv);
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    throw error;
  }
}

/**
 * Returns the exit code: 0 if all went well, 1 if something ran and failed, 2 if the command could not be carried out, and
 * 3 if everything ran and a match failed the gate.
 */
export async function main(argv: string[]): Promise<number> {
  // A failed write to stderr would otherwise end the process before it has printed its answer.
  process.stderr.on('error', () => {});
  try {
    const code = await runCommand(argv);
    await flushStdout();
    return code;
  } catch (error) {
    if (!(error instanceof MoonsieveError)) {
      printError(`this is a bug in moonsieve\n${error instanceof Error ? error.stack : String(error)}`);
      return 2;
    }
    printError(error.message);
    return error.reason === 'Timeout' ? 1 : 2;
  }
}
