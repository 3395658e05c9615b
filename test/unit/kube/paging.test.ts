import { expect, test } from 'vitest';
import { createProgressCheck, type PageReply } from '../../../src/kube/paging.ts';

test('a list that always has new objects and a new token fails at 10,000 pages', () => {
  const checkProgress = createProgressCheck();
  const addPage = (index: number) =>
    checkProgress({ body: Buffer.from(`{"items":[{"n":${index}}]}`), action: 'list pods' } as PageReply, `${index}`);
  for (let index = 1; index < 10_000; index++) addPage(index);
  expect(() => addPage(10_000)).toThrow('the request to list pods has not ended after 10000 pages');
});
