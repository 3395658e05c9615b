import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/screenshot/*.test.ts'],
    globalSetup: ['test/support/environment.ts', 'test/support/servers.ts'],
    testTimeout: 600_000,
    hookTimeout: 120_000,
  },
});
