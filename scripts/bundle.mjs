// Replaces tsc's output for workers/ with bundles: finding and linking hundreds of modules takes longer than a test run.
// They are CommonJS, which Node starts sooner, and whose bytecode can be stored.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';

const FOLDER = 'dist/bundles';

/** These have no licence file. Their notices head the source files named here. */
const NOTICE_IN_SOURCE = {
  '@bufbuild/cel': ['index.js'],
  '@bufbuild/cel-spec': ['gen/cel/expr/syntax_pb.js'],
  '@bufbuild/protobuf': ['index.js', 'wire/varint.js'],
};

/** Every run of a policy or of a CEL rule loads these. The other dependencies stay in node_modules, and load when they are needed. */
const BUNDLED = [
  '@exodus/bytes',
  'canonicalize',
  'commander',
  'fastest-levenshtein',
  'fengari',
  'js-yaml',
  'lossless-json',
  'lru-cache',
  'p-limit',
  'picomatch',
  'tzdata',
  'yocto-queue',
  'zod',
  '@bufbuild/re2',
  ...Object.keys(NOTICE_IN_SOURCE),
];

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys(dependencies)
  .filter((name) => !BUNDLED.includes(name))
  .map((name) => new RegExp(`^${name}(/|$)`));

/**
 * These modules become one file, which every command loads: the commands themselves, and what `test` and `select` need.
 * None of them may import an external package at its top, even indirectly, or every command would wait for that package.
 */
const LOCAL = [
  /node_modules\/(?!picomatch)/,
  /src\/(model|async|yaml|secrets|guard|kinds|files|engine|sandbox|report)\//,
  /src\/tester\/(?!capture|check|explain)/,
  /src\/cli\//,
];

const ENTRIES = {
  cli: {
    // Each module still runs only when it is imported, whichever file it is in.
    strictExecutionOrder: true,
    codeSplitting: {
      groups: [
        { name: 'start', tags: ['$initial'], priority: 1 },
        { name: 'local', test: (id) => LOCAL.some((pattern) => pattern.test(id.replaceAll('\\', '/'))) },
      ],
    },
  },
  sandbox: {},
  'sandbox-tasks': {},
  watchdog: {},
};

const OUTPUT = { dir: FOLDER, format: 'cjs', strict: true, entryFileNames: '[name].cjs', comments: false };

for (const [name, output] of Object.entries(ENTRIES)) {
  await build({
    input: `workers/${name}.ts`,
    platform: 'node',
    external,
    preserveEntrySignatures: name === 'cli' ? false : 'allow-extension',
    checks: { ineffectiveDynamicImport: false },
    output: { ...OUTPUT, chunkFileNames: `${name}/[name].cjs`, ...output },
  });
}

for (const name of ['sandbox-start', 'sandbox-yaml']) {
  await build({ input: `workers/${name}.cts`, platform: 'node', external: /^#bundles/, output: OUTPUT });
}

for (const file of ['cli/local.cjs', 'sandbox-tasks.cjs'].map((name) => join(FOLDER, name))) {
  const code = readFileSync(file, 'utf8');
  if (/[^\w.]import\(/.test(code)) throw new Error(`${file} is precompiled, so it cannot import() a package`);
  // One character outside ASCII makes the whole file several times slower to read.
  const escape = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(file, code.replace(/[\u0080-\uffff]/g, escape));
}

rmSync('dist/workers', { recursive: true });
mkdirSync('dist/workers');
writeFileSync('dist/workers/package.json', '{ "type": "commonjs" }\n');
// `npm link` makes the file executable only once, and each build makes a new one.
writeFileSync('dist/workers/cli.js', "#!/usr/bin/env node\nrequire('../bundles/cli.cjs');\n", { mode: 0o755 });

function readNotice(name) {
  const folder = join('node_modules', name);
  const { version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  const readHead = (file) => /^(?:\/\/.*\n)+/.exec(readFileSync(join(folder, 'dist/esm', file), 'utf8'))[0];
  const text = NOTICE_IN_SOURCE[name]?.map(readHead).join('\n') ?? readFileSync(join(folder, licence), 'utf8');
  return `== ${name} ${version} ==\n\n${text}`;
}

const notices = ['The bundles in this folder hold code from these packages.\n', ...BUNDLED.map(readNotice)];
writeFileSync(join(FOLDER, 'THIRD_PARTY_NOTICES'), notices.join('\n'));
