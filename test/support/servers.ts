import { readFileSync } from 'node:fs';
import type { Plugin } from 'vitest/config';
import type { TestProject } from 'vitest/node';
import type { Access } from './admin.ts';
import { installServers, missingServers } from './binaries.ts';
import { startControlPlane } from './control-plane.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** Null when the servers could not be had. */
    cluster: Access | null;
  }
}

const hint = () =>
  `${missingServers().join(', ')} not found: put them on PATH or in KUBEBUILDER_ASSETS, or install micromamba or conda`;

/** Global setup of each project that needs servers. The first to run starts the cluster that they share. */
export async function setup(project: TestProject): Promise<(() => unknown) | undefined> {
  const root = project.vitest.getRootProject();
  if ('cluster' in root.getProvidedContext()) return undefined;
  installServers();
  if (missingServers().length > 0) {
    if (process.env.CI === 'true') throw new Error(hint());
    root.provide('cluster', null);
    const bar = '!'.repeat(100);
    return () => console.warn(`\n${bar}\nTHE TESTS THAT NEED SERVERS WERE SKIPPED\n${hint()}\n${bar}\n`);
  }
  const plane = await startControlPlane();
  root.provide('cluster', plane.access);
  return () => plane.stop();
}

/** Without the servers, a test file that imports one becomes a skipped test, so that none of its hooks run. */
export const skipWithoutServers: Plugin = {
  name: 'skip-without-servers',
  load(file) {
    if (!file.endsWith('.test.ts') || missingServers().length === 0) return undefined;
    if (!/\/support\/(cluster|fleet|proxy|redis|up)\.ts'/.test(readFileSync(file, 'utf8'))) return undefined;
    return `import { test } from 'vitest'; test.skip(${JSON.stringify(hint())}, () => {});`;
  },
};
