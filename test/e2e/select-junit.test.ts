import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { badMaps, configMap, exception, jsonLines } from '../support/gate.ts';
import { tempDir } from '../support/temp.ts';

const SELECT = ['select', 'policy.json', '--from', 'maps.json'];

const checkout = (definitions: object[], objects: object[], baseline = '') => ({
  cwd: tempDir({ 'policy.json': jsonLines(...definitions), 'maps.json': jsonLines(...objects), baseline }),
});

const NO_MATCH = 'function evaluate() return {matching = false} end';

test('a match fails only if it counts for the gate, a clean policy passes, and one without objects is skipped', async () => {
  const definitions = [
    badMaps('clean', {
      resourceSelectors: [{ version: 'v1', kind: 'ConfigMap', evaluate: NO_MATCH }],
      severity: 'info',
    }),
    badMaps('idle', { resourceSelectors: [{ version: 'v1', kind: 'Secret' }], severity: 'info' }),
    badMaps('minor', { severity: 'low' }),
    badMaps('major', { severity: 'high', remediation: 'Mend it.' }),
    exception('legacy'),
  ];
  const made = await cliJson(SELECT, checkout(definitions, [configMap('a')]));
  const objects = [configMap('a'), configMap('a', { bad: 'too' }), configMap('legacy')];
  const flags = ['--fail-on', 'high', '--baseline', 'baseline', '-o', 'junit'];
  const { code, stdout } = await cli([...SELECT, ...flags], checkout(definitions, objects, made.stdout));
  expect(code).toBe(3);
  expect(stdout).toMatchInlineSnapshot(`
    "<?xml version="1.0" encoding="UTF-8"?>
    <testsuites name="moonsieve" tests="8" failures="1" errors="0" skipped="6">
      <testsuite name="major on files" tests="3" failures="1" errors="0" skipped="2">
        <testcase name="ConfigMap shop/a" classname="major on files" file="maps.json" line="2">
          <failure message="maps.json:2: ConfigMap shop/a: too" type="high">maps.json:2: ConfigMap shop/a: too&#10;&#10;Remediation: Mend it.</failure>
        </testcase>
        <testcase name="ConfigMap shop/a (2)" classname="major on files" file="maps.json" line="1">
          <skipped message="In the baseline: maps.json:1: ConfigMap shop/a: wrong"/>
        </testcase>
        <testcase name="ConfigMap shop/legacy" classname="major on files" file="maps.json" line="3">
          <skipped message="Excepted by legacy: maps.json:3: ConfigMap shop/legacy: wrong"/>
        </testcase>
      </testsuite>
      <testsuite name="minor on files" tests="3" failures="0" errors="0" skipped="3">
        <testcase name="ConfigMap shop/a" classname="minor on files" file="maps.json" line="2">
          <skipped message="Below --fail-on high: maps.json:2: ConfigMap shop/a: too"/>
        </testcase>
        <testcase name="ConfigMap shop/a (2)" classname="minor on files" file="maps.json" line="1">
          <skipped message="In the baseline: maps.json:1: ConfigMap shop/a: wrong"/>
        </testcase>
        <testcase name="ConfigMap shop/legacy" classname="minor on files" file="maps.json" line="3">
          <skipped message="Excepted by legacy: maps.json:3: ConfigMap shop/legacy: wrong"/>
        </testcase>
      </testsuite>
      <testsuite name="clean on files" tests="1" failures="0" errors="0" skipped="0">
        <testcase name="has no matches" classname="clean on files"/>
      </testsuite>
      <testsuite name="idle on files" tests="1" failures="0" errors="0" skipped="1">
        <testcase name="has no matches" classname="idle on files">
          <skipped message="It had no object to judge"/>
        </testcase>
      </testsuite>
    </testsuites>
    "
  `);
});

test('gaps come first as errors, and a partial result has no case that passes', async () => {
  const folder = checkout([badMaps('skips', { onError: 'Skip' }), badMaps()], [configMap('b', { broken: 'yes' })]);
  const { code, stdout } = await cli([...SELECT, '-o', 'junit'], folder);
  expect(code).toBe(1);
  expect(stdout).toContain('tests="2" failures="0" errors="2" skipped="0">\n  <testsuite name="Incomplete results"');
  expect(stdout).toMatch(/<error message="Partial: .*ConfigMap shop\/b \(maps\.json:1\).*<error message="Failed: /s);
});

test('names and messages stay text', async () => {
  const text = '"/><x>&]]>\n\u0000\uffff';
  const { stdout } = await cli([...SELECT, '-o', 'junit'], checkout([badMaps()], [configMap(text, { bad: text })]));
  const escaped = '&quot;/&gt;&lt;x&gt;&amp;]]&gt;\\n\\u0000\ufffd';
  expect(stdout).toContain(`<failure message="maps.json:1: ConfigMap shop/${escaped}: ${escaped}"`);
  expect(stdout).not.toContain('<x>');
});
