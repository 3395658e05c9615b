import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const KUBERNETES = 'kubernetes-server=1.34';
const PACKAGES = {
  etcd: 'etcd',
  'kube-apiserver': KUBERNETES,
  'kube-controller-manager': KUBERNETES,
  kubectl: 'kubernetes-client=1.34',
  'redis-server': 'redis-server',
};
const CACHE = fileURLToPath(new URL('../../.cache/servers', import.meta.url));

/** Where a program is: in KUBEBUILDER_ASSETS, on PATH or in the cache. */
export function findProgram(name: string): string | undefined {
  return [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? '').split(delimiter), join(CACHE, 'bin')]
    .flatMap((dir) => (dir ? [join(dir, name)] : []))
    .find((path) => existsSync(path));
}

export function missingServers(): string[] {
  return Object.keys(PACKAGES).filter((name) => !findProgram(name));
}

/** Installs packages from conda-forge into a folder, if there is a tool to do it with. A failure leaves no folder. */
export function installFromCondaForge(folder: string, packages: string[], what: string): void {
  const tool = findProgram('micromamba') ?? findProgram('conda');
  if (!tool) return;
  console.warn(`Installing ${what} into ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync(tool, [...args, ...packages], { stdio: 'inherit', timeout: 900_000 });
  if (status !== 0) rmSync(folder, { recursive: true, force: true });
}

export function installServers(): void {
  if (missingServers().length === 0) return;
  installFromCondaForge(CACHE, [...new Set(Object.values(PACKAGES))], 'the test servers (about 180 MB, once)');
}
