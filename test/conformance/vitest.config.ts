import { defineConfig } from 'vitest/config';

// These tests compare the bundled policies with other projects' corpora, which are not part of this repository.
export default defineConfig({
  test: {
    include: ['test/conformance/*.test.ts'],
    testTimeout: 1_800_000,
    hookTimeout: 600_000,
    fileParallelism: false,
  },
});
