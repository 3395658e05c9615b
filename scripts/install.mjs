// Installs the locked dependencies unless they are already there, so that `npm start` and `npm test` work in a new clone.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const readPackages = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});
const installed = readPackages('node_modules/.package-lock.json');
const outdated = Object.entries(readPackages('package-lock.json')).some(
  ([path, { version, optional }]) => path !== '' && !optional && installed[path]?.version !== version,
);

if (outdated) execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { stdio: ['ignore', 2, 2] });
