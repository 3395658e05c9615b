// Stores V8's bytecode for the main bundles of the CLI and the sandbox. V8 compiles a function when it is first called,
// and loading bytecode for the others would cost more than it saves. So this first gives each bundle some typical work.
import assert from 'node:assert';
import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_LIMITS } from '../dist/src/model/limits.js';
import { loadPrecompiled, locateBytecode } from '../dist/src/sandbox/precompiled.js';

async function exerciseSandbox({ perform }) {
  const lua = `
    local ms = require("moonsieve")
    function evaluate(obj)
      local names = {}
      for _, container in ipairs(ms.containers(obj)) do
        if container.image:find("^%a+$") and not ms.get(container, "resources.limits") then
          table.insert(names, container.name)
        end
      end
      return {matching = #names > 0, message = "no limits: " .. table.concat(names, ", ")}
    end`;
  const pod = { metadata: { name: 'web' }, spec: { containers: [{ name: 'web', image: 'nginx' }] } };
  const [page, json] = [{ apiVersion: 'v1', kind: 'Pod' }, Buffer.from(JSON.stringify({ items: [pod, pod, pod] }))];
  const selectors = [{ selector: { kind: 'Pod', evaluate: { lua } }, lookups: [], onTrial: true }];
  const task = { type: 'page', limits: DEFAULT_LIMITS, now: 0, page, selectors, firstItems: [0] };
  const reply = await perform(task, { runWithBudget: (_mark, _budget, work) => work() }, json);
  assert.equal(reply.fault, undefined);
}

async function exerciseCli(bundle) {
  bundle.init_main();
  const { main } = bundle.main_exports;
  const folder = mkdtempSync(join(tmpdir(), 'moonsieve-'));
  const run = async (...args) => assert.equal(await main(['node', 'moonsieve', ...args]), 0);
  try {
    const dump = join(folder, 'pods.json');
    await run('init', folder);
    await run('test', folder);
    writeFileSync(dump, JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec: {} }));
    await run('select', 'privileged-pods', '--from', dump, '-o', 'json');
  } finally {
    rmSync(folder, { recursive: true });
  }
}

// What the commands print is no part of the build's output. The file that is opened next becomes stdout.
closeSync(1);
openSync(devNull, 'w');

for (const [name, exercise] of Object.entries({ 'sandbox-tasks': exerciseSandbox, 'cli/local': exerciseCli })) {
  writeFileSync(locateBytecode(name), '');
  const { exports, script } = loadPrecompiled(name);
  await exercise(exports);
  writeFileSync(locateBytecode(name), script.createCachedData());
}
