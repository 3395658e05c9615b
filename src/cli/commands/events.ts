import { z } from 'zod';
import type { Client } from '../../client/index.ts';
import { matchesDefinitionName } from '../../model/definition.ts';
import { formatEvent } from '../../report/changes.ts';
import { defineCommand } from '../command.ts';
import { OUTPUT_FLAG, switchSchema, textSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { flushStdout } from '../stdout.ts';
import { printJson, printLines, warn } from '../terminal.ts';

/** A misspelt name would read as "nothing has changed". It is no error, since the feed outlives definitions. */
async function warnOfUnknownNames(client: Client, patterns: readonly string[]): Promise<void> {
  const definitions = await client.definitions();
  for (const pattern of patterns) {
    if (definitions.some((definition) => matchesDefinitionName(pattern, definition))) continue;
    warn(`no stored definition is called ${pattern}: moonsieve status lists them`);
  }
}

export const eventsCommand = defineCommand({
  usage: 'events',
  summary: 'Print the change feed',
  flags: {
    '--since <cursor|now|duration>': {
      help: 'start after this event, at a time in RFC 3339, now, or this long ago, such as 15m (default: all that is retained)',
      type: textSchema,
    },
    '--name <glob>': { help: 'only the events of these definitions; * matches any text', type: z.array(textSchema) },
    '--follow': { help: 'wait for new events', type: switchSchema },
    ...OUTPUT_FLAG,
    ...REDIS_FLAGS,
  },
  examples: ['moonsieve events --follow -o json', "moonsieve events --since 1h --name 'unbound-*'"],
  run: (_args, flags) =>
    withClient(flags, async (client) => {
      // For a person, now is when they started the command, and not when it had loaded and connected.
      const since = flags.since === 'now' ? `${Math.ceil(performance.now())}ms` : flags.since;
      const events = client.events({ since, name: flags.name, follow: flags.follow ?? false });
      if (flags.name) await warnOfUnknownNames(client, flags.name);
      for await (const event of events) {
        if (flags.output === 'json') printJson(event, 0);
        else printLines(formatEvent(event));
        if (!(await flushStdout())) break;
      }
      return 0;
    }),
});
