import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/chaos/*.test.ts'],
    globalSetup: ['test/support/environment.ts', 'test/support/servers.ts'],
    disableConsoleIntercept: true,
    hookTimeout: 120_000,
  },
});
