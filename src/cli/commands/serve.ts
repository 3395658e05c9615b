import { z } from 'zod';
import { defineCommand } from '../command.ts';
import { listenAddressSchema, textSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { waitForStopSignal } from '../signals.ts';

const hostNamesSchema = textSchema
  .transform((value) => value.split(','))
  .pipe(z.array(z.string().regex(/^[\w.-]+$/, 'is a list of DNS names, without a scheme, a port or a wildcard')));

export const serveCommand = defineCommand({
  usage: 'serve',
  summary: 'Serve the web console and its read-only API until SIGTERM',
  flags: {
    '--listen <[host:]port>': {
      help: 'the default host is 127.0.0.1, and any that is not loopback needs --token-file',
      type: listenAddressSchema,
      env: true,
      default: '8080',
    },
    '--token-file <file>': {
      help: 'each line is TOKEN,NAME, or TOKEN,NAME,NAMESPACE;NAMESPACE for one who sees only those',
      type: textSchema,
      env: true,
    },
    '--allow-host <a,b>': {
      help: 'the DNS names by which the server is reached; it needs --token-file',
      type: hostNamesSchema,
      env: true,
    },
    ...REDIS_FLAGS,
  },
  examples: [
    'moonsieve serve --redis redis://127.0.0.1:6379',
    'moonsieve serve --listen 0.0.0.0:8080 --token-file tokens.csv --allow-host moonsieve.example.com',
  ],
  run: (_args, flags) =>
    withClient(flags, async (client) => {
      const { startServer } = await import('../../server/index.ts');
      const { createLogger, logProcessWarnings } = await import('../../worker/log.ts');
      const stopSignal = waitForStopSignal();
      const logger = createLogger();
      logProcessWarnings(logger);
      const { listen, tokenFile, allowHost: allowedHosts } = flags;
      const server = await startServer({ client, listen, tokenFile, allowedHosts, logger });
      logger.info({ url: server.url }, 'server started');
      logger.info({ signal: await stopSignal }, 'server stopping');
      await server.close();
      return 0;
    }),
});
