import { expect, test } from 'vitest';
import { formatCsv } from '../../../src/report/csv.ts';
import { escapeMarkdown } from '../../../src/report/markdown.ts';

test.each([
  ['plain', 'plain'],
  [-3, '-3'],
  ['a,"b"', '"a,""b"""'],
  ['=1+1', "'=1+1"],
  ['+1', "'+1"],
  ['-1+2', "'-1+2"],
  ['@SUM(A1)', "'@SUM(A1)"],
  ['＝1', "'＝1"],
  [' =1', "' =1"],
  ['\t=1', "'\\u0009=1"],
  ['a;=1', `"a;'=1"`],
  ['a\n=1\u001b[2J', 'a\\n=1\\u001b[2J'],
  ['::error::x', '"::error::x"'],
])('%j is the CSV cell %s', (cell, written) => {
  expect(formatCsv([[cell]])).toBe(`${written}\n`);
});

test.each([
  ['a|b\\|c', 'a\\|b\\\\\\|c'],
  ['<img src=x> &lt;', '&lt;img src=x&gt; &amp;lt;'],
  ['![a](b) *c* _d_ `e` ~f~', '!\\[a\\](b) \\*c\\* \\_d\\_ \\`e\\` \\~f\\~'],
  ['https://a.test www.a.test', '`https://a.test` `www.a.test`'],
  ['a\n# b', 'a\\\\n\\# b'],
])('%j stays text in Markdown', (text, written) => {
  expect(escapeMarkdown(text)).toBe(written);
});
