// Reads what `moonsieve test` must read of Argo CD's folder, once each, with the same YAML parser. Prints the cases.
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const { CORE_SCHEMA, loadAll } = createRequire(import.meta.url)('js-yaml');
const parse = (file) => loadAll(readFileSync(file, 'utf8'), null, { schema: CORE_SCHEMA, json: true })[0];

function casesUnder(folder) {
  let cases = 0;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) cases += casesUnder(path);
    else if (entry.name === 'health.lua') readFileSync(path);
    else if (entry.name === 'health_test.yaml') {
      const tests = parse(path)?.tests ?? [];
      // Go's decoder ignores the case of a key, and some files rely on that.
      for (const fixture of new Set(tests.map((it) => it.inputPath ?? it.inputpath))) parse(join(folder, fixture));
      cases += tests.length;
    }
  }
  return cases;
}

console.log(casesUnder(process.argv[2]));
