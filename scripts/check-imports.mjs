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
  files: [...SHARED, 'kinds', 'sandbox'],
  store: [...SHARED, 'kinds'],
  queue: [...SHARED, 'kinds'],
  engine: [...SHARED, 'sandbox'],
  query: [...SHARED, 'files', 'engine', 'tester'],
  sync: [...SHARED, 'files', 'kube', 'readiness'],
  actions: [...SHARED, 'kube', 'sync'],
  notify: [...SHARED, 'files', 'kube', 'report', 'store'],
  worker: [
    ...SHARED,
    'kinds',
    'files',
    'engine',
    'sync',
    'actions',
    'readiness',
    'kube',
    'store',
    'queue',
    'sandbox',
    'report',
    'notify',
  ],
  snapshot: [...SHARED, 'kinds', 'files', 'engine', 'sync', 'readiness', 'kube', 'store'],
  client: [...SHARED, 'kinds', 'queue', 'store'],
  controller: [...SHARED, 'kinds', 'kube', 'client'],
  server: [...SHARED, 'report', 'client'],
  console: [],
  tester: [...SHARED, 'kinds', 'files', 'engine', 'sandbox'],
};
ARROWS.cli = Object.keys(ARROWS).filter((folder) => folder !== 'store' && folder !== 'queue');

/** A folder may also import these, but only with `import type`. */
const TYPE_ARROWS = { report: ['tester'] };

/** A folder may also import these single files. resolve.ts reads only what moonsieve bundles, unless it is told otherwise. */
const FILE_ARROWS = {
  console: ['../../report/csv.ts'],
  client: ['../files/resolve.ts'],
  controller: ['../files/resolve.ts'],
  server: ['../files/input.ts'],
};

/** The console runs in a browser. It knows the server only by the types of its schemas, and bundles only these packages. */
const CONSOLE_PACKAGES = /^(preact|@tanstack\/preact-query|wouter-preact)(\/|$)/;

const PACKAGE_OWNERS = {
  fengari: ['sandbox'],
  '@kubernetes/client-node': ['kube'],
  bullmq: ['queue'],
  ioredis: ['store', 'queue', 'client', 'worker'],
};

/** Every file of the CLI is loaded at each start, so it loads any folder but these with `import()`. */
const CLI_STARTS_WITH = ['cli', 'report', 'model', 'async'];

function findFault(file, specifier, form) {
  const folder = file.split(sep)[0];
  if (!(folder in ARROWS)) return `src/${folder} has no arrows in scripts/check-imports.mjs`;
  if (specifier.startsWith('.')) {
    const target = relative('src', join('src', dirname(file), specifier)).split(sep)[0];
    if (form.startsWith('import type') && TYPE_ARROWS[folder]?.includes(target)) return undefined;
    if (folder === 'console' && form.startsWith('import type') && specifier.includes('/server/schemas/'))
      return undefined;
    if (FILE_ARROWS[folder]?.includes(specifier)) return undefined;
    if (folder === 'cli' && form === 'from ' && !CLI_STARTS_WITH.includes(target)) {
      return `cli must load ${target} with import(), to keep its start fast`;
    }
    if (['cli', 'server'].includes(folder) && target === 'client' && !specifier.endsWith('/client/index.ts')) {
      return `${folder} may import only index.ts from client`;
    }
    return target === folder || ARROWS[folder].includes(target) ? undefined : `${folder} may not import ${target}`;
  }
  if (folder === 'console' && !CONSOLE_PACKAGES.test(specifier)) return `console may not import ${specifier}`;
  const name = Object.keys(PACKAGE_OWNERS).find((key) => `${specifier}/`.startsWith(`${key}/`));
  return name && !PACKAGE_OWNERS[name].includes(folder) ? `${folder} may not import ${name}` : undefined;
}

for (const file of readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((name) => /\.tsx?$/.test(name))) {
  const text = readFileSync(join('src', file), 'utf8');
  for (const [, form, specifier] of text.matchAll(
    /\b((?:import type [^;]*?)?from |import |import\(|require\()'([^']+)'/g,
  )) {
    const fault = findFault(file, specifier, form);
    if (!fault) continue;
    console.error(`src/${file}: ${fault} (${specifier})`);
    process.exitCode = 1;
  }
}
