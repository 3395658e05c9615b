import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tempFile } from './temp.ts';

/** Global setup: the run, and every process that it starts, gets its own temporary directory and no real cluster. */
export function setup(): void {
  const root = mkdtempSync(join(tmpdir(), 'moonsieve-test-'));
  process.env.TMPDIR = root;
  process.env.KUBECONFIG = tempFile('kubeconfig', '');
  delete process.env.KUBERNETES_SERVICE_HOST;
  // Not a teardown, which may run while the servers are still writing here.
  process.once('exit', () => rmSync(root, { recursive: true, force: true }));
}
