import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { describe, expect, test } from 'vitest';
import type { Match } from '../../../src/model/result.ts';
import { escapeText } from '../../../src/model/text.ts';
import { STATUS_FORMATS } from '../../../src/report/formats.ts';
import { escapeMarkdownLine, formatMarkdownTable } from '../../../src/report/markdown.ts';
import type { FleetContext, ReportedResult } from '../../../src/report/results.ts';

const pod = (name: string, fields: object = {}): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'shop',
  name,
  ...fields,
});

const result = (cluster: string, matches: Match[] | undefined, fields: object = {}): ReportedResult => ({
  kind: 'Selection',
  name: 'no-limits',
  cluster: { name: cluster },
  hash: '',
  status: 'Provisioned',
  severity: 'high',
  errors: [],
  counts: { listed: 9, matched: matches?.length ?? 0, errors: 0 },
  matches,
  ...fields,
});

const FAILED = { status: 'Failed', reason: 'Forbidden', failureMessage: 'not allowed' };
const NO_TARGET = { kind: 'Selection', name: 'typo', reason: 'NoTarget', failureMessage: 'why' } as const;

const TROUBLED = [
  result('good', [pod('a')], { excepted: [pod('excused')] }),
  result('down', undefined, { ...FAILED, unconfirmedMatches: [pod('maybe')] }),
  result('old', [pod('b')], { ...FAILED, stale: true, overdue: true }),
  result('late', [pod('c')], { overdue: true }),
  result('part', [pod('d')], { partial: true }),
  result('new', undefined, { status: 'Provisioning' }),
];

describe('csv', () => {
  const read = (results: ReportedResult[], fleet: FleetContext = {}): Record<string, string>[] =>
    parse(STATUS_FORMATS.csv.format(results, 'details', fleet), { columns: true });

  test('whole and current results give a header and a row for each match', () => {
    const details = { owner: { kind: 'Deployment', name: 'web' }, source: { file: 'a,b.yaml', line: 7 } };
    const matches = [pod('web-1', { ...details, message: 'says "no"', baselined: true }), pod('', { since: 'then' })];
    expect(read([result('prod', matches, { severity: undefined }), result('quiet', [])])).toMatchObject([
      { cluster: 'prod', policy: 'no-limits', severity: 'medium', answer: 'current', owner: 'Deployment/web' },
      { name: '(unnamed)', since: 'then', baselined: '' },
    ]);
    expect(read([result('prod', matches)])[0]).toMatchObject({
      file: 'a,b.yaml',
      line: '7',
      message: 'says "no"',
      baselined: 'true',
    });
  });

  test('gaps come first and have no name, and each match says how far it can be trusted', () => {
    const rows = read(TROUBLED, { withoutTarget: [NO_TARGET] });
    expect(rows.map(({ cluster, answer, name }) => `${cluster}/${answer}/${name}`)).toEqual([
      '/NoTarget/',
      'down/Failed/',
      'old/Failed/',
      'late/Overdue/',
      'part/Partial/',
      'new/Pending/',
      'good/current/a',
      'old/stale overdue/b',
      'late/overdue/c',
      'part/partial/d',
    ]);
    expect(rows[1]?.message).toBe('Forbidden: not allowed. There is no answer.');
  });

  test.each([...'=+-@＝＋－＠\t\r\n'.split(''), ' =', '\n='])('no cell starts with %j', (start) => {
    const text = `${start}1,"\n`;
    const match = pod(text, { kind: text, namespace: text, message: text, source: { file: text, line: 1 } });
    const rows = read([result(text, [match], { name: text, category: text, ...FAILED, failureMessage: text })]);
    expect(rows).toHaveLength(2);
    expect(rows.flatMap(Object.values).filter((cell) => /^[\s=+\-@＝＋－＠]/.test(cell))).toEqual([]);
  });
});

describe('markdown', () => {
  const markdown = new MarkdownIt({ html: true, linkify: true });
  // GitHub links no address that has neither a scheme nor www.
  markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
  const print = (results: ReportedResult[], fleet: FleetContext = {}) =>
    STATUS_FORMATS.markdown.format(results, 'details', fleet);

  const PIECES = [
    ...'\\`*_[]()<>&|~$#!%@:.-+=/" \n\ta1'.split(''),
    ...'@team #12 GH-3 :tada: http://a.test //a.test www.a.test mailto:a@b.test <b> &lt;'.split(' '),
  ];
  const texts = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 8 }).map((pieces) => pieces.join(''));

  /** Returns what a reader sees in each cell or paragraph, and fails on anything that is not text. */
  function readTexts(source: string): string[] {
    const inlines = markdown.parse(source, {}).filter(({ type }) => type === 'inline');
    return inlines.map(({ children }) => {
      for (const { type, content } of children ?? []) {
        if (type === 'code_inline') continue;
        expect(type).toBe('text');
        expect(content).not.toMatch(/@\w|#\d|GH-\d|:tada:|www\.a/);
      }
      return (children ?? []).map(({ content }) => content).join('');
    });
  }

  test('any text stays itself in a cell, and as a paragraph', () => {
    const property = fc.property(texts, (text) => {
      const table = formatMarkdownTable(['a', 'b'], [[text, 'end']]).join('\n');
      expect(readTexts(table)).toEqual(['a', 'b', escapeText(text).trim(), 'end']);
      if (!text.trim()) return;
      expect(markdown.render(escapeMarkdownLine(text))).toMatch(/^<p>.*<\/p>\n$/);
      expect(readTexts(escapeMarkdownLine(text))).toEqual([escapeText(text.trim())]);
    });
    fc.assert(property, { seed: 7, numRuns: 1000 });
  });

  test('no field of a result adds markup to the report', () => {
    const render = (text: string) => {
      const match = pod(text, { kind: text, namespace: text, message: text, source: { file: text, line: 1 } });
      const fields = { name: text, category: text, warnings: [text], ...FAILED, failureMessage: text, stale: true };
      const classification = { matching: true, labels: { [text]: text }, message: text };
      const policies = new Map([[`Selection/${text}`, { description: text, remediation: text }]]);
      const html = markdown.render(print([result(text, [match], { ...fields, classification })], { policies }));
      return html.match(/<\/?(?!code)\w+/g);
    };
    expect(render('# <img src=x> [a](http://a.test) ![b](c) | *d* `\n- e')).toEqual(render('plain'));
  });

  test('it has the totals, and then each policy with its remedy and a row for each owner', () => {
    const owned = { owner: { kind: 'Deployment', name: 'web' }, message: 'no limit' };
    const policies = new Map([['Selection/no-limits', { description: 'It has\nnone.', remediation: 'Set one.' }]]);
    const results = [
      result('prod', [pod('db', { baselined: true })], { name: 'minor', severity: 'low' }),
      result('prod', [pod('web-1', owned), pod('web-2', owned)]),
      result('prod', [pod('fine', { health: 'Healthy' })], { name: 'quiet' }),
    ];
    expect(print(results, { policies })).toMatchInlineSnapshot(`
      "# moonsieve report

      ## Totals

      **Findings: 2**, for 3 policies on 1 cluster. In the baseline: 1. New: 1.

      | Severity | Findings | Objects |
      | --- | --- | --- |
      | high | 1 | 2 |
      | low | 1 | 1 |

      | Cluster | Findings | Objects |
      | --- | --- | --- |
      | prod | 2 | 3 |

      | Namespace | Findings | Objects |
      | --- | --- | --- |
      | shop | 2 | 3 |

      ## no-limits

      Severity: high. Findings: 1.

      It has none.

      **Remediation:** Set one.

      | Cluster | Kind | Namespace | Name | Matched | Message |
      | --- | --- | --- | --- | --- | --- |
      | prod | Deployment | shop | web | 2 Pods | no limit |

      ## minor

      Severity: low. Findings: 1.

      | Cluster | Kind | Namespace | Name | Note |
      | --- | --- | --- | --- | --- |
      | prod | Pod | shop | db | baselined |

      ## Policies without findings

      quiet
      "
    `);
  });

  test('gaps come first, and no total or policy that they touch looks clean', () => {
    const text = print([...TROUBLED, result('good', undefined, { ...FAILED, name: 'other', severity: 'low' })]);
    expect(text).toMatch(
      /^# .*\n\n## Gaps\n\n\*\*This report is incomplete: 3 Failed, 1 Overdue, 1 Partial, 1 Pending/,
    );
    expect(text).toContain('| high | 4 (2 old, incomplete) | 4 (incomplete) |\n| low | unknown | unknown |');
    expect(text).toContain('| down | unknown | unknown |');
    expect(text).toContain('| old | Pod | shop | b | stale, overdue |');
    expect(text).not.toMatch(/without findings|maybe|excused/);
    expect(print([result('prod', [])], { withoutTarget: [NO_TARGET] })).toContain('**Findings: unknown**');
    expect(print([result('prod', undefined, { status: 'Removed' })])).toContain('nothing was checked');
  });

  test('a long report fits in a comment on GitHub, counts what it leaves out, and crowds out no policy', () => {
    const many = Array.from({ length: 5000 }, (_, index) => pod(`pod-${index}`, { message: 'no limit' }));
    const text = print([result('prod', many), result('prod', [pod('last')], { name: 'minor', severity: 'low' })]);
    const listed = text.match(/\| pod-\d+ /g)?.length ?? 0;
    expect(text.length).toBeLessThan(65_536);
    expect(text).toContain(`Not listed: ${5000 - listed} more matches. \`-o csv\` has them all.`);
    expect(text).toContain('| last |');
  });
});
