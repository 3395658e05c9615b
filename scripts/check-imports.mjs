// Fails when a folder of src/ imports against the arrows in docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const ARROWS = {
  model: [],
  sandbox: ['model'],
  kube: ['model'],
  files: ['model'],
  store: ['model'],
  queue: ['model'],
  policy: ['model', 'sandbox'],
  apply: ['model', 'files', 'kube'],
  jobs: ['model', 'files', 'policy', 'apply', 'kube', 'store'],
  snapshot: ['model', 'files', 'policy', 'apply', 'kube', 'store'],
  client: ['model', 'queue', 'store'],
  controller: ['model', 'kube', 'client'],
  tester: ['model', 'files', 'policy', 'sandbox'],
  service: ['model', 'jobs', 'policy', 'apply', 'kube', 'store', 'queue', 'sandbox'],
};
ARROWS.cli = Object.keys(ARROWS);

const PACKAGE_OWNERS = {
  fengari: ['sandbox'],
  '@kubernetes/client-node': ['kube'],
  bullmq: ['queue'],
  ioredis: ['store', 'queue', 'client', 'service'],
};

function faultOf(file, specifier) {
  const folder = file.split(sep)[0];
  if (!(folder in ARROWS)) return `src/${folder} has no arrows in scripts/check-imports.mjs`;
  if (specifier.startsWith('.')) {
    const target = relative('src', join('src', dirname(file), specifier)).split(sep)[0];
    return target === folder || ARROWS[folder].includes(target) ? undefined : `${folder} may not import ${target}`;
  }
  const name = Object.keys(PACKAGE_OWNERS).find((key) => `${specifier}/`.startsWith(`${key}/`));
  return name && !PACKAGE_OWNERS[name].includes(folder) ? `${folder} may not import ${name}` : undefined;
}

for (const file of readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'))) {
  const text = readFileSync(join('src', file), 'utf8');
  for (const [, specifier] of text.matchAll(/\b(?:from |import |import\(|require\()'([^']+)'/g)) {
    const fault = faultOf(file, specifier);
    if (!fault) continue;
    console.error(`src/${file}: ${fault} (${specifier})`);
    process.exitCode = 1;
  }
}
