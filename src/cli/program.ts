import { createRequire } from 'node:module';
import { Command } from 'commander';
import { escapeText, shorten } from '../model/text.ts';
import { clusterCommands, type Declaration, fleetCommands, localCommands } from './declarations.ts';
import { writeStdout } from './output/stdout.ts';

/** Commander takes any value of a switch's variable, even `false`, as on. */
function valuesOf(command: Command): Record<string, unknown> {
  const values = { ...command.opts() };
  for (const option of command.options) {
    const name = option.attributeName();
    if (option.envVar && command.getOptionValueSource(name) === 'env')
      values[name] = process.env[option.envVar] || undefined;
  }
  return values;
}

export function createProgram(onExitCode: (code: number) => void): Command {
  const declare = (parent: Command, declarations: Declaration[]): void => {
    for (const { usage, summary, options, examples, load } of declarations) {
      const command = parent.command(usage).description(summary);
      for (const option of options) command.addOption(option);
      command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
      command.action(async () => {
        const [run, { parseFlags }] = await Promise.all([load(), import('./flags.ts')]);
        onExitCode(await run(command.args, parseFlags(valuesOf(command))));
      });
    }
  };
  const { version, description } = createRequire(import.meta.url)('#package') as Record<string, string>;
  const program = new Command('moonsieve')
    .description(description ?? '')
    .version(version ?? '')
    .exitOverride()
    // Commander quotes the argument that it refuses.
    .configureOutput({
      writeOut: writeStdout,
      outputError: (text, write) => write(`${escapeText(shorten(text.trimEnd().replace('\n(Did', ' (Did')))}\n`),
    })
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText(
      'after',
      '\nExit code: 0 if all went well, 1 if a result or test failed, 2 if the command could not be carried out.',
    );
  declare(program.commandsGroup('On this machine:'), localCommands());
  declare(program.commandsGroup('On a fleet, through Redis:'), fleetCommands());
  declare(
    program.command('cluster').description('Manage the registry that clusterSelector picks from'),
    clusterCommands(),
  );
  return program;
}
