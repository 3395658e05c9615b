// Fails when a folder of src/ imports against the arrows in docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

/** Any folder but these may import all of these. */
const SHARED = ['model', 'async', 'yaml', 'secrets', 'guard'];

const ARROWS = {
  model: [],
  async: [],
  yaml: ['model'],
  secrets: ['model'],
  guard: ['model', 'yaml', 'secrets'],
  kinds: SHARED,
  sandbox: SHARED,
  kube: SHARED,
  report: SHARED,
  readiness: SHARED,
  files: [...SHARED, 'kinds'],
  store: [...SHARED, 'kinds'],
  queue: [...SHARED, 'kinds'],
  engine: [...SHARED, 'sandbox'],
  sync: [...SHARED, 'files', 'kube', 'readiness'],
  actions: [...SHARED, 'kube', 'sync'],
  worker: [...SHARED, 'kinds', 'files', 'engine', 'sync', 'actions', 'readiness', 'kube', 'store', 'queue', 'sandbox'],
  snapshot: [...SHARED, 'kinds', 'files', 'engine', 'sync', 'readiness', 'kube', 'store'],
  client: [...SHARED, 'kinds', 'queue', 'store'],
  controller: [...SHARED, 'kinds', 'kube', 'client'],
  tester: [...SHARED, 'kinds', 'files', 'engine', 'sandbox'],
};
ARROWS.cli = Object.keys(ARROWS);

const PACKAGE_OWNERS = {
  fengari: ['sandbox'],
  '@kubernetes/client-node': ['kube'],
  bullmq: ['queue'],
  ioredis: ['store', 'queue', 'client', 'worker'],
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
