import { formatEvent } from '../../report/changes.ts';
import { defineCommand } from '../command.ts';
import { OUTPUT_FLAG, switchSchema, textSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { flushStdout } from '../stdout.ts';
import { printJson, printLines } from '../terminal.ts';

export const eventsCommand = defineCommand({
  usage: 'events',
  summary: 'Print the change feed',
  flags: {
    '--since <cursor>': { help: 'start after this event (default: all that is retained)', type: textSchema },
    '--follow': { help: 'wait for new events', type: switchSchema },
    ...OUTPUT_FLAG,
    ...REDIS_FLAGS,
  },
  examples: ['moonsieve events --follow -o json'],
  run: (_args, flags) =>
    withClient(flags, async (client) => {
      for await (const event of client.events({ since: flags.since, follow: flags.follow ?? false })) {
        if (flags.output === 'json') printJson(event, 0);
        else printLines(formatEvent(event));
        if (!(await flushStdout())) break;
      }
      return 0;
    }),
});
