import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { ROOT } from '../../support/cli.ts';

test.for(['cli/local', 'sandbox-tasks'])('V8 accepts the bytecode that the build stored for %s', (name) => {
  const code = `import { loadPrecompiled } from './dist/src/sandbox/precompiled.js';
    console.log(loadPrecompiled('${name}').script.cachedDataRejected);`;
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', code], { cwd: ROOT, env: {} }).toString()).toBe(
    'false\n',
  );
});
