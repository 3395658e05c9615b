// Builds the web console into dist/console, from where `moonsieve serve` serves it.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';

const [SOURCE, FOLDER] = ['src/console', 'dist/console'];

/** A later sheet overrides an earlier one. */
const STYLES = ['base', 'layout', 'lists', 'charts'];

const { output } = await build({
  input: join(SOURCE, 'main.tsx'),
  platform: 'browser',
  tsconfig: join(SOURCE, 'tsconfig.json'),
  transform: { define: { 'process.env.NODE_ENV': '"production"' } },
  output: { file: join(FOLDER, 'assets/console.js'), minify: true, comments: false },
});

const styles = STYLES.map((name) => readFileSync(join(SOURCE, `styles/${name}.css`), 'utf8')).join('');
writeFileSync(join(FOLDER, 'assets/console.css'), styles.replace(/\/\*.*?\*\/|(?<=[{};])\s+/gs, '').trim());
copyFileSync(join(SOURCE, 'icon.svg'), join(FOLDER, 'assets/icon.svg'));
copyFileSync(join(SOURCE, 'index.html'), join(FOLDER, 'index.html'));

/** wouter-preact has no licence file, and is in the public domain. */
function readNotice(name) {
  const folder = join('node_modules', name);
  const { version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((it) => /^licen[cs]e/i.test(it));
  if (!file && license !== 'Unlicense') throw new Error(`${name} has no licence file`);
  return `== ${name} ${version} ==\n\n${file ? readFileSync(join(folder, file), 'utf8') : `${license}\n`}`;
}

const packages = output[0].moduleIds.flatMap(
  (id) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(id.replaceAll('\\', '/'))?.[1] ?? [],
);
const notices = [...new Set(packages)].sort().map(readNotice);
writeFileSync(
  join(FOLDER, 'THIRD_PARTY_NOTICES'),
  ['assets/console.js holds code from these packages.\n', ...notices].join('\n'),
);
