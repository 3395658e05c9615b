// `npm run demo` runs `moonsieve up` on the example fleet, and opens its console. Further arguments go to `up`.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

const CLI = 'dist/workers/cli.js';
const CLUSTERS = 'examples/fleet/clusters';
const POLICIES = ['recommended', 'finished-jobs', 'examples/fleet/policies'];
const REDIS_PREFIX = resolve('.cache/redis');

// The tests may have installed one already.
const folders = [...process.env.PATH.split(delimiter), resolve('.cache/servers/bin'), join(REDIS_PREFIX, 'bin')];
const isInstalled = (name) => folders.some((folder) => existsSync(join(folder, name)));

/** Installs Redis from conda-forge if there is a tool to do it with. Otherwise `up` says how to get it. */
function installRedis() {
  const tool = ['micromamba', 'conda'].find(isInstalled);
  if (!tool) return;
  console.error('Installing redis-server from conda-forge into .cache/redis (once)');
  const remove = () => rmSync(REDIS_PREFIX, { recursive: true, force: true });
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    REDIS_PREFIX,
    '--override-channels',
    '--channel',
    'conda-forge',
  ];
  remove();
  if (spawnSync(tool, [...args, 'redis-server'], { stdio: ['ignore', 2, 2] }).status !== 0) remove();
}

function openBrowser(url) {
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  // The console's URL is on the screen, so a missing opener is no error.
  const child = spawn(opener, [url], { stdio: 'ignore', detached: true }).on('error', () => {});
  child.unref();
}

if (!isInstalled('redis-server')) installRedis();

const from = readdirSync(CLUSTERS, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .flatMap(({ name }) => ['--from', `${name}=${CLUSTERS}/${name}`]);
const args = ['up', ...POLICIES, ...from, '--data', '.cache/demo', '--listen', '0', ...process.argv.slice(2)];
const up = spawn(process.execPath, [CLI, ...args], {
  env: { ...process.env, PATH: folders.join(delimiter) },
  stdio: ['ignore', 'pipe', 'inherit'],
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => up.kill(signal));
up.on('close', (code) => {
  process.exitCode = code ?? 1;
});

for await (const line of createInterface(up.stdout)) {
  const url = /Console: +(\S+)/.exec(line)?.[1];
  if (url && process.stdout.isTTY) openBrowser(url);
  if (line.includes('Ctrl-C')) {
    console.log(`Try an edit: in ${CLUSTERS}/prod-ap/shop.yaml, change storefront:4.12.0 to storefront:latest.`);
    console.log('That cluster is clean now, and the console shows its first finding when you save.\n');
  }
  // In a clone, the program is not on PATH.
  console.log(line.replace('moonsieve status', `node ${CLI} status`));
}
