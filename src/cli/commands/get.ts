import { z } from 'zod';
import { defineCommand } from '../command.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { printJson, printText, warn } from '../terminal.ts';

export const getCommand = defineCommand({
  usage: 'get <name>',
  summary: 'Print a stored definition, as submit takes it',
  flags: {
    '-o, --output <format>': { help: 'what to print', type: z.enum(['yaml', 'json']), default: 'yaml' },
    ...REDIS_FLAGS,
  },
  examples: ['moonsieve get big-claims > big-claims.yaml'],
  async run([name], flags) {
    const { formatYamlDocument } = await import('../../report/document.ts');
    const document = await withClient(flags, (client) => client.get(name));
    if (flags.output === 'json') printJson(document);
    else printText(formatYamlDocument(document));
    if ('encrypted' in document) {
      warn(`${name} is encrypted, so only its outline is readable. To change it, submit the file that it came from`);
    }
    return 0;
  },
});
