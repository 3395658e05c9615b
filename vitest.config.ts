import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { skipWithoutServers } from './test/support/servers.ts';

// etcd and Kubernetes then collect garbage less often, and an API server starts with a quarter less processor time.
process.env.GOGC ??= '400';

const defineProject = (name: string) => ({
  name,
  include: [`test/${name}/**/*.test.ts`],
  // A worker keeps its modules from one file to the next, because loading them takes longer than many files do.
  // A test must therefore undo whatever it changes in its process.
  isolate: false,
  // These only end a test that hangs, so they leave room for a busy machine.
  testTimeout: 300_000,
  hookTimeout: 300_000,
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/environment.ts',
    // Tests spend much of their time waiting for servers and timers. More than 8 would queue at the shared API server.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    // The projects share one queue, in the order of their names. That starts the long e2e files first, even in a new
    // clone, and leaves the short unit files to fill the end.
    projects: [
      ...['e2e', 'integration'].map((name) => ({
        plugins: [skipWithoutServers],
        test: { ...defineProject(name), globalSetup: 'test/support/servers.ts' },
      })),
      { test: defineProject('unit') },
    ],
  },
});
