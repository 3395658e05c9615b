import { defineConfig } from 'vitest/config';
import { skipWithoutServers } from './test/support/servers.ts';

const project = (name: string) => ({
  name,
  include: [`test/${name}/**/*.test.ts`],
  testTimeout: 60_000,
  hookTimeout: 120_000,
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/environment.ts',
    projects: [
      { test: project('unit') },
      ...['integration', 'e2e'].map((name) => ({
        plugins: [skipWithoutServers],
        test: { ...project(name), globalSetup: 'test/support/servers.ts' },
      })),
    ],
  },
});
