import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installFromCondaForge } from '../test/support/binaries.ts';
import { ROOT } from '../test/support/cli.ts';
import { tempDir } from '../test/support/temp.ts';

// Provides the other programs that answer the same question as moonsieve. Their versions are fixed, so that figures
// from two machines can be compared.

const FOLDER = join(ROOT, '.cache/peers');

export function installPeers() {
  const [jq, conftest] = [join(FOLDER, 'bin/jq'), join(FOLDER, 'bin/conftest')];
  if (!existsSync(jq)) installFromCondaForge(FOLDER, ['jq=1.8', 'conftest=0.68'], 'jq and conftest');
  if (!existsSync(jq))
    throw new Error('cannot install jq and conftest from conda-forge: that needs micromamba or conda');
  const gopherLua = join(tempDir(), 'peer');
  execFileSync('go', ['build', '-o', gopherLua, join(import.meta.dirname, 'peer/main.go')], {
    env: { GOPATH: '/usr/share/gocode', ...process.env, GO111MODULE: 'off' },
  });
  return { jq, conftest, gopherLua };
}
