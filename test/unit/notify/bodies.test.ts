import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupIntoFindings } from '../../../src/model/findings.ts';
import { createNews, formatSlackMessage } from '../../../src/notify/slack-message.ts';
import { cutEvent } from '../../../src/notify/webhook.ts';

const toMatch = (name: string, fields = {}) => ({ apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name, ...fields });
const toSummary = (name: string, fields = {}): any => ({
  kind: 'Selection',
  name,
  cluster: { name: 'prod' },
  ...fields,
});
const toEvent = (lists: object): any => ({ type: 'Changed', added: [], removed: [], changed: [], ...lists });

test('the parts of an event fit, hold all of its objects in order, and are the same when a retry starts in the middle', () => {
  const matches = fc.array(fc.string({ unit: 'binary', maxLength: 40 }).map((message) => toMatch('a', { message })));
  const property = fc.property(
    matches,
    matches,
    matches,
    fc.integer({ min: 500, max: 2000 }),
    (added, removed, changed, max) => {
      const event = toEvent({ added, removed, changed });
      const parts = [...cutEvent(event, max)];
      for (const { json } of parts) expect(Buffer.byteLength(json)).toBeLessThanOrEqual(max);
      for (const list of ['added', 'removed', 'changed']) {
        expect(parts.flatMap(({ json }) => JSON.parse(json)[list])).toEqual(event[list]);
      }
      if (parts.length > 1) expect([...cutEvent(event, max, parts[0].sentObjects)]).toEqual(parts.slice(1));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a collected object that fits in no request is left out, and its match says so', () => {
  const added = [toMatch('big', { resource: { data: 'x'.repeat(5000) } }), toMatch('small', { resource: {} })];
  const [{ json }] = cutEvent(toEvent({ added }), 4000);
  expect(JSON.parse(json).added).toEqual([toMatch('big', { resourceOmitted: true }), added[1]]);
});

const HOSTILE = '<!channel> <https://example.com|click> & ``` *bold* @here\n# next';

function createBusyNews(policies: number, text: string) {
  const news = createNews();
  for (let index = 0; index < policies; index++) {
    const summary = toSummary(`${index}${text}`, { severity: index === policies - 1 ? 'critical' : 'low' });
    const matches = Array.from({ length: 200 }, (_, at) => toMatch(`${at}${text}`, { message: text }));
    news.appeared.push({ summary, policy: { remediation: text }, findings: groupIntoFindings(matches) });
    news.gaps.push({ summary: toSummary(text, { reason: 'LuaError' }), gap: { state: 'Failed', message: text } });
    news.recovered.push(summary);
  }
  return news;
}

test("users' text stays inside code in Slack, with no mention or link", () => {
  const { text, blocks } = formatSlackMessage(createBusyNews(1, HOSTILE))!;
  const all = [text, ...blocks.map((block: any) => (block.text ?? block.elements[0]).text)].join('\n');
  expect(all).toContain('&lt;!channel&gt; &lt;https://example.com|click&gt; &amp; ');
  expect(all).not.toMatch(/[<>]/);
  expect(all.replace(/```[^`]*```|`[^`\n]*`/g, '')).not.toMatch(/channel|example|bold|@here|next|`/);
});

test.each([
  [1, 'x'],
  [1, '&'.repeat(5000)],
  [3, '`'.repeat(5000)],
  [15, 'é'.repeat(5000)],
  [200, HOSTILE],
])("a message about %i policies is within Slack's limits, and counts all that it leaves out", (policies, userText) => {
  const { text, blocks } = formatSlackMessage(createBusyNews(policies, userText))!;
  const texts = blocks.map((block: any) => (block.text ?? block.elements[0]).text);
  expect(blocks.length).toBeLessThanOrEqual(50);
  expect(Math.max(...texts.map(({ length }) => length))).toBeLessThanOrEqual(3000);
  expect(JSON.stringify(blocks).length).toBeLessThan(13_000);
  expect(text).toContain(`${policies * 200} new findings`);
  expect(texts[1]).toContain('*Failed: ');
  expect(texts[2]).toMatch(/\(critical\).*and \d+ more```$/s);
});

test('no news is no message', () => {
  expect(formatSlackMessage(createNews())).toBeUndefined();
});
