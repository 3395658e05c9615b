import { Command, CommanderError } from 'commander';
import { MoonsieveError } from '../model/errors.ts';
import { escapeText, shorten } from '../model/text.ts';
import { captureCommand } from './commands/capture.ts';
import { checkCommand } from './commands/check.ts';
import { clusterCommand } from './commands/cluster.ts';
import { controllerCommand } from './commands/controller.ts';
import { diffCommand } from './commands/diff.ts';
import { eventsCommand } from './commands/events.ts';
import { getCommand } from './commands/get.ts';
import { historyCommand } from './commands/history.ts';
import { initCommand } from './commands/init.ts';
import { policiesCommand } from './commands/policies.ts';
import { queryCommand } from './commands/query.ts';
import { removeCommand } from './commands/remove.ts';
import { restoreCommand } from './commands/restore.ts';
import { selectCommand } from './commands/select.ts';
import { serveCommand } from './commands/serve.ts';
import { snapshotCommand } from './commands/snapshot.ts';
import { statusCommand } from './commands/status.ts';
import { submitCommand } from './commands/submit.ts';
import { testCommand } from './commands/test.ts';
import { upCommand } from './commands/up.ts';
import { workerCommand } from './commands/worker.ts';
import { workersCommand } from './commands/workers.ts';
import { readPackageInfo } from './package-info.ts';
import { flushStdout, writeStdout } from './stdout.ts';
import { printError } from './terminal.ts';

// This is the `moonsieve` program. It lists the commands, runs the one that was asked for, and turns an error into a
// message and an exit code.

/** The help shows the commands in this order, under these headings. */
const COMMANDS = {
  'On this machine:': [
    selectCommand,
    queryCommand,
    upCommand,
    policiesCommand,
    testCommand,
    checkCommand,
    initCommand,
    captureCommand,
  ],
  'On a fleet, through Redis:': [
    workerCommand,
    workersCommand,
    controllerCommand,
    serveCommand,
    submitCommand,
    diffCommand,
    statusCommand,
    historyCommand,
    getCommand,
    removeCommand,
    eventsCommand,
    snapshotCommand,
    restoreCommand,
    clusterCommand,
  ],
};

function createProgram(onExitCode: (code: number) => void): Command {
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
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const addCommand of commands) addCommand(program, onExitCode);
  }
  return program;
}

async function runCommand(argv: string[]): Promise<number> {
  let code = 0;
  try {
    await createProgram((exitCode) => {
      code = exitCode;
    }).parseAsync(argv);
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
