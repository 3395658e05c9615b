import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/package/*.test.ts'],
    globalSetup: 'test/support/environment.ts',
    testTimeout: 120_000,
    hookTimeout: 600_000,
  },
});
